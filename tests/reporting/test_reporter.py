import json
import math
import random
from itertools import pairwise

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from motejury_node.detector.records import Verdict
from motejury_node.errors import UserError
from motejury_node.reporting import Limit, Reporter, ReportSettings, parse_limit, report_json, verdict_rows
from motejury_node.wire.codec import decode, encode
from motejury_node.wire.messages import Batch

START = 1_700_006_400.0  # a midnight
STATES = {
    ".": ("normal", ""),
    "u": ("unchecked", ""),
    "?": ("suspect", ""),
    "L": ("suspect", "local"),
    "D": ("suspect", "drift"),
    "E": ("event", ""),
    "^": ("error", "spike"),
    "o": ("error", "offset"),
    "d": ("error", "drift"),
    "!": ("error", "range"),
    "_": ("error", "silent"),
}
FROST = ReportSettings(limits={"t": Limit(low=0)})


def stream(pattern, values=None, period=60.0, node="a"):
    verdicts = []
    for step, letter in enumerate(pattern):
        label, kind = STATES[letter]
        value = math.nan if kind == "silent" else float(values[step]) if values else 20.0 + step % 3
        estimate = value - 1 if label == "error" else value
        verdicts.append(Verdict(START + step * period, node, "t", value, label, kind, 0.5, estimate, "why"))
    return verdicts


def run(verdicts, settings=None):
    reporter = Reporter(settings)
    reporter.add(verdicts)
    reporter.finish()
    return reporter.take_reports(), reporter.take_digests()


def changes(verdicts, settings=None):
    return [(round((r.time - START) / 60), r.kind or r.label) for r in run(verdicts, settings)[0]]


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("uuu....uu..", []),
        ("..^..", [(2, "spike"), (3, "normal")]),
        (".?EEoo.", [(1, "suspect"), (2, "event"), (4, "offset"), (6, "normal")]),
        ("^uu..", [(0, "spike"), (1, "unchecked"), (3, "normal")]),
        (".._..", [(2, "silent"), (3, "normal")]),
        (".oo_oo", [(1, "offset"), (3, "silent"), (4, "offset")]),
        (".odododod.", [(1, "offset"), (9, "normal")]),
        (".^oooooddddddddoooo.", [(1, "spike"), (5, "offset"), (19, "normal")]),
        (".LDLDLDLD.", [(1, "local"), (9, "normal")]),
        (".DDdd.", [(1, "drift"), (3, "drift"), (5, "normal")]),
        ("LLLLDDDD" * 20, [(0, "local"), (7, "drift"), (11, "local")]),
    ],
)
def test_reports_changes_of_verdict(pattern, expected):
    assert changes(stream(pattern)) == expected


def test_a_late_verdict_changes_nothing():
    verdicts = stream("....oo..")
    late = Verdict(START - 5, "a", "t", -9999.0, "error", "range", 1.0, math.nan, "code", (), True)
    assert run([*verdicts[:3], late, *verdicts[3:]]) == run(verdicts)


def test_a_report_carries_the_readings_before_it_and_the_witnesses():
    verdicts = stream("." * 20 + "^", range(21))
    verdicts[-1].witnesses = (("b", 1.23456789), ("c", math.nan))
    [report], _ = run(verdicts)
    assert [sample.value for sample in report.samples] == list(range(13, 21))
    assert [sample.estimate for sample in report.samples[-2:]] == [None, 19.0]
    assert report.witnesses == (("b", 1.234568),)


def test_every_local_change_during_a_long_drift_is_told_at_once():
    told = changes(stream(("D" * 90 + "L" * 10) * 6))
    assert [step for step, kind in told if kind == "local"] == list(range(93, 600, 100))
    assert len(told) == 12


@pytest.mark.parametrize("letter", "ELD")
def test_the_sink_learns_a_long_episodes_peak_and_course(letter):
    values = [10] * 70 + [30 - abs(step - 20) for step in range(1, 41)] + [10] * 5
    reports, digests = run(stream("." * 70 + letter * 40 + "." * 5, values))
    assert max(sample.value for sample in reports[-1].samples) == 30
    course = [digest for digest in digests if reports[0].time <= digest.start < reports[-1].time]
    assert sum(digest.count for digest in course) == 40
    assert course[0].count <= 32
    assert max(digest.greatest for digest in course) == 30


def test_a_value_hovering_at_a_limit_is_one_episode():
    noise = random.Random(1)
    levels = [3] * 50 + [0] * 2000 + [3] * 50
    values = [round(noise.gauss(level, 0.1), 1) for level in levels]
    (began, kind), (ended, label) = changes(stream("." * len(values), values), FROST)
    assert (kind, label) == ("limit", "normal")
    assert 50 <= began < 60
    assert 2050 <= ended < 2055


def test_a_limit_ends_when_the_value_stays_just_inside():
    assert changes(stream("." * 40, [0.1, -0.1] + [0.0] * 38), FROST) == [(1, "limit"), (31, "normal")]


def story(reports):
    """A plus marks a report that leaves the limit passed."""
    return " ".join(f"{(r.time - START) / 60:g}:{r.kind or r.label}{'+' * r.past_limit}" for r in reports)


@pytest.mark.parametrize(
    ("pattern", "values", "expected"),
    [
        (".ooo", [5, -2, -2, -2], "1:limit 1:offset+"),
        (".???", [5, 3, -2, -2], "1:suspect 2:limit 2:suspect+"),
        ("..oo.", [5, -2, -2, -2, -2], "1:limit 2:limit 2:offset+ 4:limit"),
        ("oooooooo", [-1, -1.1, -1.2, -1.3, 5, 5.1, 5.2, 5.3], "0:limit 0:offset+ 6:offset"),
        ("...^....", [5, 5.1, 5, -40, 5, 5.1, 5, 5.1], "3:limit 3:spike+ 4:limit 6:normal"),
        (".!.", [5, -127, 5], "1:range 2:normal"),
        (".!o", [5, -127, -2], "1:range 2:limit 2:offset+"),
        ("." + "!" * 40 + ".", [-2] + [85] * 40 + [-2], "0:limit 1:range+ 41:limit"),
        ("._.", [-2, 0, -2], "0:limit 1:silent+ 2:limit"),
    ],
)
def test_a_limit_follows_every_possible_value_beside_the_verdict(pattern, values, expected):
    assert story(run(stream(pattern, values), FROST)[0]) == expected


def test_a_limit_says_while_the_sensor_is_in_doubt_and_why():
    reports, _ = run(stream(".?o.", [-1, -2, -3, -4]), FROST)
    assert [report.reason for report in reports if report.kind == "limit"] == [
        "-1 is below the limit of 0",
        "-2 is below the limit of 0, but the sensor is in doubt (suspect): why",
        "-3 is below the limit of 0, but the sensor is in doubt (error, offset): why",
        "-4 is below the limit of 0",
    ]


@pytest.mark.parametrize(
    ("was_past", "settings", "expected"),
    [(True, FROST, ""), (False, FROST, "0:limit 0:offset+"), (True, None, "0:offset")],
)
def test_a_restart_tells_only_what_has_changed_about_a_doubted_limit(was_past, settings, expected):
    reporter = Reporter(settings)
    reporter.assume("a", "t", "error", "offset", was_past)
    reporter.add(stream("ooo", [-2] * 3))
    assert story(reporter.take_reports()) == expected


@pytest.mark.parametrize(("letter", "expected"), [("o", "2:limit 2:offset+"), (".", "")])
def test_a_limit_that_an_error_ended_in_a_version_1_snapshot_is_told_again(letter, expected):
    reporter, verdicts = Reporter(FROST), stream("." + letter * 2, [-2] * 3)
    reporter.add(verdicts[:2])
    reporter = Reporter.restore(
        json.dumps(msgspec.msgpack.decode(reporter.snapshot()) | {"version": 1}).encode(), FROST
    )
    reporter.add(verdicts[2:])
    assert story(reporter.take_reports()) == expected


def test_an_unchecked_reading_can_be_past_a_limit():
    [report], _ = run(stream("uu", [-2, -3]), FROST)
    assert (report.label, report.kind, report.reason) == ("event", "limit", "-2 is below the limit of 0")


@pytest.mark.parametrize("period", [0.1, 5, 60, 900, 3600, 86400])
def test_digests_are_a_small_share_at_any_period(period):
    _, digests = run(stream("." * 3000, period=period))
    assert digests[0].count == 1
    assert 15 <= len(digests) <= 3000 / 20


def test_digests_keep_to_aligned_intervals():
    _, digests = run(stream("." * 25, range(25)), ReportSettings(digest_interval=600))
    assert [(d.count, d.least, d.mean, d.greatest) for d in digests] == [
        (1, 0, 0, 0),
        (9, 1, 5, 9),
        (10, 10, 14.5, 19),
        (5, 20, 22, 24),
    ]


def test_every_reading_goes_out_at_once():
    reporter = Reporter(ReportSettings(every_reading=True))
    for verdict in stream("." * 12 + "oo"):
        reporter.add([verdict])
        [digest] = reporter.take_digests()
        assert (digest.start, digest.mean, digest.estimate) == (verdict.time, verdict.value, verdict.estimate)


def test_reports_and_digests_cost_under_two_bytes_a_reading_even_when_sent_singly():
    noise = random.Random(2)
    pattern = ("." * 600 + "^" + "." * 369 + "o" * 30) * 5
    reports, digests = run(stream(pattern, [round(noise.gauss(20, 1), 2) for _ in pattern]))
    batches = [Batch("1", (report,)) for report in reports] + [Batch("1", (), (digest,)) for digest in digests]
    assert sum(len(encode(batch)) for batch in batches) < 2 * len(pattern)


@given(
    st.lists(
        st.tuples(st.sampled_from(".....uu?LLDDEEE^oood!_"), st.floats(allow_nan=False, allow_infinity=False)),
        min_size=1,
    ),
    st.sampled_from([None, FROST, ReportSettings(digest_interval=300)]),
)
def test_any_stream_fits_the_wire_and_survives_a_restart_at_every_verdict(steps, settings):
    verdicts = stream(*zip(*steps, strict=True))
    reports, digests = run(verdicts, settings)
    batch = Batch("1", tuple(reports), tuple(digests))
    assert decode(encode(batch), Batch) == batch
    assert sum(digest.count for digest in digests) == sum(verdict.kind != "silent" for verdict in verdicts)
    assert all(before.end < after.start for before, after in pairwise(digests))
    assert all(digest.least <= digest.mean <= digest.greatest for digest in digests)

    reporter, again = Reporter(settings), ([], [])
    for verdict in [*verdicts, None]:
        reporter = Reporter.restore(reporter.snapshot(), settings)
        reporter.add([verdict]) if verdict else reporter.finish()
        again[0].extend(reporter.take_reports())
        again[1].extend(reporter.take_digests())
    assert again == (reports, digests)


@pytest.mark.parametrize(
    ("snapshot", "cause"),
    [(b"", "damaged"), (b'{"version":1,"tracks":[["a","t",[]]]}', "damaged"), (b'{"version":3}', "version 3")],
)
def test_a_damaged_or_newer_snapshot_is_refused(snapshot, cause):
    with pytest.raises(UserError, match=cause):
        Reporter.restore(snapshot)


@pytest.mark.parametrize("letter", ".u")
def test_an_error_that_the_sink_heard_before_a_crash_is_closed(letter):
    reporter = Reporter()
    reporter.assume("a", "t", "error", "stuck")
    reporter.add(stream(letter * 3))
    assert [report.label for report in reporter.take_reports()] == [STATES[letter][0]]


def test_a_retired_node_starts_afresh():
    reporter = Reporter()
    reporter.add(stream("..oo"))
    reporter.retire("a")
    assert sum(digest.count for digest in reporter.take_digests()) == 4
    assert reporter.snapshot() == Reporter().snapshot()


def test_json_form_of_a_silence():
    [report], _ = run(stream("._"))
    form = json.loads(json.dumps(report_json(report), allow_nan=False))
    assert (form["id"], form["time"], form["value"]) == (report.id, "2023-11-15T00:01:00Z", None)
    assert form["samples"] == [{"time": "2023-11-15T00:00:00Z", "value": 20.0, "estimate": 20.0}]


def test_verdict_rows():
    verdicts = stream(".o_", [-1.5, 2.123456789, 0], node="=1+1")
    verdicts[1].reason = "high, very"
    assert verdict_rows(verdicts).decode().splitlines() == [
        "2023-11-15T00:00:00Z,'=1+1,t,-1.5,normal,,0.5,-1.5,1,why",
        '2023-11-15T00:01:00Z,\'=1+1,t,2.123456789,error,offset,0.5,1.123457,4,"high, very"',
    ]
    assert verdict_rows([]) == b""


def test_settings_are_checked():
    assert parse_limit("air temp < -2.5") == ("air temp", Limit(low=-2.5))
    for bad in (Limit, lambda: Limit(5, 1), lambda: parse_limit("t=0"), lambda: ReportSettings(digest_interval=0)):
        with pytest.raises(UserError):
            bad()
