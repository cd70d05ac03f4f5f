"""What only a whole column of times shows: the order of its dates, its digits and its zone."""

import io
import random
from datetime import UTC, datetime, timedelta

import pytest

from motejury_node.errors import UserError
from motejury_node.tables import iso_time, read_table
from motejury_node.tables.readings import read_readings


def moments(start, hours, count):
    first = datetime.fromisoformat(start).replace(tzinfo=UTC)
    return [first + timedelta(hours=hours * step) for step in range(count)]


def table(times, pattern, title="time"):
    return f"{title},node,temp\n" + "".join(f"{time:{pattern}},a,{n}\n" for n, time in enumerate(times))


def seconds(times):
    return sorted(time.timestamp() for time in times)


@pytest.mark.parametrize("order", [list, reversed])
@pytest.mark.parametrize(
    ("pattern", "start", "hours", "count"),
    [
        *((f"%y{mark}%m{mark}%d %H:%M", "2022-08-28", 6, 30) for mark in "./-"),
        ("%y.%m.%d %H:%M", "2024-05-03 20:00", 1, 9),
        ("%y/%m/%d %I:%M:%S %p", "2011-05-03", 1, 100),
        ("%y.%m.%d", "2024-05-03", 24, 20),
        ("%y.%m.%d", "2021-05-03", 24 * 7, 150),
        ("%y.%m.%d %H:%M", "2024-05-30", 0.1, 900),
        ("%d.%m.%y %H:%M", "2022-08-28", 6, 30),
        ("%d-%m-%y %H:%M", "2022-08-14", 6, 30),
        ("%d.%m.%y %H:%M", "2026-03-13", 1, 9),
        ("%d.%m.%y", "2024-05-01", 24, 9),
        ("%d.%m.%Y %H:%M", "2024-05-01", 6, 20),
        ("%m.%d.%Y %H:%M", "2024-05-01", 1, 400),
        ("%m/%d/%y %H:%M", "2024-05-10", 1, 400),
        ("%Y%m%d%H", "2023-12-31 20:00", 1, 300),
        ("%Y%m%d%H", "1998-12-31 20:00", 1, 9),
        ("%Y%m%d%H.0", "2023-12-31 20:00", 1, 9),
        ("%Y%m%d.0", "2023-12-31", 24, 9),
        ("%Y%m%d%H:%M", "2023-12-31 20:18", 1, 9),
        ("%y%m%d%H%M", "2023-12-31 20:00", 0.25, 30),
        ("%y%m%d%H%M%S", "2023-12-31 20:00", 0.25, 30),
        ("%s", "2034-02-20 15:00", 1 / 3600, 300),
    ],
)
def test_a_column_settles_its_own_spelling(read, order, pattern, start, hours, count):
    times = list(order(moments(start, hours, count)))
    content = table([int(t.timestamp()) for t in times], "d") if pattern == "%s" else table(times, pattern)
    assert read(content).times.tolist() == seconds(times)
    assert sorted(read_table(content.encode()).times("time")) == seconds(times)


@pytest.mark.parametrize("seed", range(150))
def test_ordered_rows_are_read_rightly_or_asked_about(read, seed):
    draw = random.Random(seed)
    start = datetime(2005, 1, 1) + timedelta(days=draw.randrange(9000))
    hours = draw.choice([1, 6, 11])
    times = moments(start.isoformat(), hours, draw.randrange(3, 45) * 24 // hours)
    pattern = draw.choice("./-").join(draw.choice([("%y", "%m", "%d"), ("%d", "%m", "%y"), ("%m", "%d", "%y")]))
    try:
        assert read(table(times, pattern + " %H:%M")).times.tolist() == seconds(times)
    except UserError as error:
        assert "--date-order" in str(error)
        assert all(time.day <= 12 for time in times)


def test_each_node_may_start_again_and_rows_may_be_shuffled(read):
    late, early = moments("2023-07-05", 6, 20), moments("2023-06-20", 6, 20)
    rows = [f"{time:%y.%m.%d %H:%M},{node},1\n" for node, times in (("a", late), ("b", early)) for time in times]
    for arranged in (rows, random.Random(1).sample(rows, len(rows))):
        readings = read("time,node,temp\n" + "".join(arranged))
        assert readings.times.tolist() == seconds(late + early)
        assert "took the dates as year-first (--date-order changes that)" in readings.notes


def test_files_of_one_day_each_settle_the_order_together(tmp_path):
    for day in (17, 18, 19):
        (tmp_path / f"{day}.csv").write_text(table(moments(f"2023-06-{day}", 6, 4), "%y.%m.%d %H:%M"))
    assert read_readings(tmp_path).times.tolist() == seconds(moments("2023-06-17", 6, 12))


@pytest.mark.parametrize(
    ("times", "pattern", "order"),
    [
        (moments("2024-06-14", 24, 5), "%y.%m.%d", "year-first"),
        (moments("2024-06-14", 1, 5), "%y-%m-%d %H:%M", "year-first"),
        (moments("2024-06-01", 6, 20), "%m.%d.%Y %H:%M", "month-first"),
        (sorted(moments("2024-06-01", 12, 120), key=lambda time: time.day), "%d.%m.%y %H:%M", "day-first"),
    ],
)
def test_dates_in_doubt_are_asked_about(read, times, pattern, order):
    with pytest.raises(UserError, match=f"line 2: .* could have the .*--date-order.*{order}"):
        read(table(times, pattern))
    assert read(table(times, pattern), date_order=order).times.tolist() == seconds(times)


def test_monthly_rows_in_order_keep_the_usual_reading(read):
    times = [datetime(2016 + month // 12, month % 12 + 1, 7, tzinfo=UTC) for month in range(30)]
    assert read(table(times, "%d.%m.%y")).times.tolist() == seconds(times)


def test_a_damaged_date_does_not_turn_the_others(read):
    content = table(moments("2023-02-20", 12, 18), "%d.%m.%y %H:%M") + "30.02.23 00:00,a,1\n"
    with pytest.raises(UserError, match=r"line 20: cannot read '30\.02\.23"):
        read(content)


def test_looking_ahead_in_standard_input_loses_no_rows(monkeypatch):
    times = moments("2024-06-01", 1 / 60, 20_000)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(table(times, "%d/%m/%Y %H:%M").encode())))
    assert read_readings("-").times.tolist() == seconds(times)


def test_hours_counted_from_one_and_a_damaged_stamp(read):
    content = "time,node,temp\n2024060323,a,1\n2024060324,a,2\n2024060401,a,3\n"
    assert read(content).times.tolist() == seconds(moments("2024-06-03 23:00", 1, 3))
    assert read(content, time_format="s").times[0] == 2024060323
    with pytest.raises(UserError, match="line 5: cannot read '2024060499'"):
        read(content + "2024060499,a,4\n")


def test_a_twelve_hour_clock_needs_its_am_and_pm(read):
    times = moments("2024-06-03 09:00", 0.7, 60)
    with pytest.raises(UserError, match="12-hour clock"):
        read(table(times, "%Y-%m-%d %I:%M"))
    assert read(table(times, "%Y-%m-%d,%I:%M,%p", "date,time,half")).times.tolist() == seconds(times)


@pytest.mark.parametrize(
    ("name", "zone", "hour"),
    [
        ("tz_cd", "AKDT", 20),
        ("Tz Cd", "CST", 18),
        ("Time Zone", "Europe/Paris", 10),
        ("TZ", "+05:00", 7),
        ("zone", "CEST", 10),
        ("utc_offset", "-3", 15),
        ("utc_offset_seconds", "7200", 10),
        ("zone", "WEST", 12),
        ("timezone", "4", 12),
    ],
)
def test_a_column_of_zones(read, name, zone, hour):
    readings = read(f"time,{name},node,temp\n2024-06-03 12:00,{zone},a,1\nTotal,,,1\n")
    assert (iso_time(readings.times[0]), readings.channels) == (f"2024-06-03T{hour:02}:00:00Z", ["temp"])


def test_each_row_has_its_own_zone(read):
    content = "time,tz,node,t\n2024-11-03 01:30,CDT,a,1\n2024-11-03 01:30,CST,a,2\n2024-11-03T08:30Z,,a,3\n"
    expected = seconds(moments("2024-11-03 06:30", 1, 3))
    assert read(content).times.tolist() == read(content, timezone="Asia/Tokyo").times.tolist() == expected
    assert iso_time(read(content, ignore="tz", node_column="node").times[0]) == "2024-11-03T01:30:00Z"


def test_a_time_in_utc_is_not_moved_by_the_zone_beside_it(read):
    assert iso_time(read("time_utc,timezone,t\n2024-06-03 12:00,Asia/Tokyo,1\n").times[0]) == "2024-06-03T12:00:00Z"
    assert read("time,node,Tx,Tz\n2024-06-03 12:00,a,1,-2\n").channels == ["Tx", "Tz"]


@pytest.mark.parametrize(("zone", "hour"), [("EDT", 16), ("EST", 17), ("CST/CDT", 17), ("Asia/Tokyo", 3)])
def test_a_zone_in_the_name_of_the_time(read, zone, hour):
    assert iso_time(read(f"Date-Time ({zone}),t\n2024-06-03 12:00,1\n").times[0]) == f"2024-06-03T{hour:02}:00:00Z"


@pytest.mark.parametrize("content", ["time,tz,t\n2024-06-03 12:00,IST,1\n", "Time (IST),t\n2024-06-03 12:00,1\n"])
def test_a_zone_with_several_meanings_is_asked_about(read, content):
    with pytest.raises(UserError, match=r"IST.*several meanings.*--timezone"):
        read(content)
    assert iso_time(read(content, timezone="Asia/Kolkata").times[0]) == "2024-06-03T06:30:00Z"
