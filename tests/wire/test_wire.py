"""The wire format: what goes in comes out, nothing else gets through, and the specification is true."""

import contextlib
import re
import zlib
from pathlib import Path

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from motejury_node.agent.disk.outbox import _OTHERS_A_BATCH, _REPORTS_A_BATCH
from motejury_node.detector import Summary, channel_key
from motejury_node.errors import UserError
from motejury_node.wire import codec, summaries, topics
from motejury_node.wire.messages import (
    Ack,
    Batch,
    Digest,
    Directory,
    Holdings,
    NodeEntry,
    Report,
    Sample,
    Status,
    standing_mark,
)

SPECIFICATION = Path(__file__).parents[2] / "docs/wire-format.md"

names = st.text(min_size=1, max_size=20)
times = st.floats(0, 4e9)
numbers = st.floats(-1e300, 1e300)
reports = st.builds(
    Report,
    times,
    names,
    names,
    st.sampled_from(["normal", "error"]),
    value=st.none() | numbers,
    samples=st.lists(st.builds(Sample, times, numbers), max_size=2).map(tuple),
)
digests = st.builds(Digest, names, names, times, times, st.integers(1, 99), numbers, numbers, numbers, numbers)
batches = st.builds(
    Batch, names, st.tuples(reports), st.tuples(digests), st.tuples(st.builds(NodeEntry, names, numbers))
)
summary_lists = st.lists(
    st.builds(
        Summary, times, names, st.integers(0, 65535), st.floats(-(2.0**100), 2.0**100, width=32), st.integers(0, 15)
    ),
    max_size=4,
)


def framed(document):
    return b"\1" + zlib.compress(msgspec.msgpack.encode(document), wbits=-15)


def spoilt(data, message):
    at = data.draw(st.integers(0, len(message) - 1))
    return message[:at] + data.draw(st.binary(max_size=3)) + message[at + data.draw(st.sampled_from([0, 1, 999])) :]


@given(batches, st.data())
def test_a_batch_comes_back_whole_and_a_spoilt_one_is_sound_or_refused(batch, data):
    assert codec.decode(codec.encode(batch), Batch) == batch
    inside = b"\1" + zlib.compress(spoilt(data, msgspec.msgpack.encode(batch)), wbits=-15)
    for message in (spoilt(data, codec.encode(batch)), inside):
        with contextlib.suppress(UserError):
            assert all(len(report.id) == 24 for report in codec.decode(message, Batch).reports)


@given(summary_lists, st.data())
def test_summaries_come_back_whole_and_spoilt_ones_are_sound_or_refused(sent, data):
    message = summaries.encode_summaries(sent)
    assert len(message) == 1 + sum(12 + len(summary.node.encode()) for summary in sent)
    for before, after in zip(sent, summaries.decode_summaries(message), strict=True):
        assert all(
            getattr(before, field) == getattr(after, field) for field in ("node", "channel_key", "value", "state")
        )
        assert 0 <= before.time - after.time < 1 / 16
    with contextlib.suppress(UserError):
        assert all(each.node and abs(each.value) < 1e39 for each in summaries.decode_summaries(spoilt(data, message)))


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (b"", "is empty"),
        (b"\2abc", "has version 2"),
        (b"\1\xff", "malformed"),
        (framed(["t", [[0, "a", "b", "broken"]]]), "Invalid enum value 'broken'"),
        (framed(["t", [[float("nan"), "a", "b", "error"]]]), "malformed"),
        (b"\1" + zlib.compress(bytes(codec.MAX_MESSAGE_BYTES + 1), wbits=-15), "over the limit"),
    ],
    ids=range(6),
)
def test_a_bad_batch_is_named(message, cause):
    with pytest.raises(UserError, match=cause):
        codec.decode(message, Batch)


def test_a_summary_message_has_a_limit():
    with pytest.raises(UserError, match="over the limit"):
        summaries.decode_summaries(bytes(summaries.MAX_SUMMARIES_BYTES + 1))


def test_later_releases_may_add_fields():
    assert codec.decode(framed(["r", [{"node": "a", "new": 1}], "new"]), Directory) == Directory("r", (NodeEntry("a"),))


def test_a_gateway_of_the_first_release_reads_an_ack_with_holdings():
    first_ack = msgspec.defstruct("Ack", [("tokens", tuple[str, ...])], array_like=True)
    holdings = Holdings(((1, 2),), (Report(0, "a", "b", "error"),))
    assert codec.decode(codec.encode(Ack(("t",), holdings)), first_ack).tokens == ("t",)


def test_the_largest_batches_that_an_agent_makes_are_within_the_limit():
    name, wide = "n" * 200, "\N{THERMOMETER}"
    report = Report(
        0, name, name, "error", "stuck", 1, 1, 1, wide * 1000, (Sample(0.5, 0.5, 0.5),) * 9, ((name, 0.5),) * 8
    )
    entry = NodeEntry(name, 0.5, 0.5, 0.5, 0.5, 0.5, wide * 200, wide * 200)
    for batch in (Batch("t", (report,) * _REPORTS_A_BATCH), Batch("t", nodes=(entry,) * _OTHERS_A_BATCH)):
        assert codec.decode(codec.encode(batch), Batch) == batch


@given(names)
def test_any_name_is_one_topic_level(name):
    topic = topics.topic("reports", name)
    assert re.fullmatch(r"motejury/v1/reports/[\w.~%-]+", topic, re.ASCII)
    assert topics.gateway_of(topic) == name


def test_the_examples_in_the_specification():
    page = SPECIFICATION.read_text()
    summary, batch, ack = (bytes.fromhex(block) for block in re.findall(r"```hex\n(.*?)```", page, re.DOTALL))
    assert summaries.encode_summaries([Summary(1772615700.5, "shed", channel_key("temperature"), 7.5, 1)]) == summary
    report = Report(1772615700.0, "shed", "temperature", "error", "range", -127.0)
    assert codec.decode(batch, Batch) == Batch("a1", (report,))
    assert report.id in page
    assert codec.decode(ack, Ack) == Ack(("a1",))
    assert standing_mark([("shed", "temperature", "error", "range")]) in page
    for shape in (Batch, Report, Sample, Digest, NodeEntry, Directory, Ack, Holdings, Status):
        assert all(f"`{field}`" in page for field in shape.__struct_fields__)
