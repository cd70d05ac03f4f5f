"""Lines of CSV and JSON."""

import pytest

from motejury_node.errors import UserError
from motejury_node.inputs.records import MAX_REMEMBERED, Flaw, Reading, Recent
from motejury_node.inputs.sources import Input, Source
from motejury_node.tables import ReadOptions

TIME = 1_772_615_700.0


def read(text, **settings):
    source = Source(Input(file="-", **settings), "gw")
    items, causes = [], []
    for line in text.encode().splitlines():
        try:
            parsed = source.parse("", line, False, TIME)
            items += [item for item in parsed if not isinstance(item, Flaw)]
            causes += [item.cause for item in parsed if isinstance(item, Flaw)]
        except UserError as error:
            causes.append(str(error))
    return items, causes


@pytest.mark.parametrize(
    "text",
    [
        "time,node,temperature\n2026-03-04T09:15:00Z,007,7.5",
        "\ufeffTimestamp;Node ID;temperature;\n\n04.03.2026 09:15;007;7,5;",
        "Shed log\ndate\ttime\tstation\ttemperature\tnote\n2026-03-04\t09:15\t007\t7.5\tdoor open",
        'row,time,node,temperature,humidity\n1,1772615700000,"007",7.5,NA\nrow,time,node,temperature,humidity',
        "time,node,channel,value\n1772615700,007,temperature,7.5\n1772615700,007,humidity,",
        "time,node,humidity\ntime,node,temperature\n1772615700,007,7.5",
        '{"time": "2026-03-04T10:15:00+01:00", "node": "007", "temperature": 7.5}',
    ],
)
def test_lines_as_people_write_them(text):
    assert read(text)[0] == [Reading("007", TIME, {"temperature": 7.5})]


def test_bad_lines_are_named_and_cost_only_themselves():
    items, causes = read("1,a,2\ntime,node,x\n1,a\n1,a,warm\nsoon,a,1\n1772615700,a,2")
    assert items == [Reading("a", TIME, {"x": 2})]
    expected = ("waiting for a header", "2 cells where the header has 3", "'warm' is not a number", "'soon'")
    assert all(part in cause for part, cause in zip(expected, causes, strict=True))


def test_a_bad_cell_is_named_each_time_and_a_column_of_text_once():
    items, causes = read("node,x,y,note\na,1,1,door\na,2,?2,door\na,3,?3,door")
    assert [item.values for item in items] == [{"x": 1, "y": 1}, {"x": 2}, {"x": 3}]
    assert [cause.partition(":")[0] for cause in causes] == ["column note", "column y", "column y"]


def test_a_device_that_sends_no_header_or_name():
    assert read("7.5,80", node="uno", table=ReadOptions(header=("a", "b")))[0] == [
        Reading("uno", None, {"a": 7.5, "b": 80})
    ]
    assert read("7.5", format="number", node="uno", channel="a")[0] == [Reading("uno", None, {"a": 7.5})]


@pytest.mark.parametrize("minutes", [(0, 20, 40), (30,), (0,), tuple(range(60))])
def test_the_hour_that_daylight_saving_repeats_comes_out_in_order(minutes):
    lines = [f"2026-10-25 {hour:02}:{minute:02},a,1" for hour in (1, 2, 2, 3) for minute in minutes]
    items, _ = read("\n".join(["time,node,x", *lines]), timezone="Europe/Paris")
    first = items[0].time - minutes[0] * 60
    assert [item.time - first for item in items] == [
        hour * 3600 + minute * 60 for hour in range(4) for minute in minutes
    ]


def test_what_a_format_remembers_is_bounded():
    recent = Recent()
    for key in range(MAX_REMEMBERED + 1):
        recent.put(key, None)
    assert len(recent) == MAX_REMEMBERED
    assert 0 not in recent
