"""What a scan makes of spreadsheet and logger exports."""

import math
from pathlib import Path

import pytest

from motejury.scanning import ScanEpisode, ScanResult, scan
from motejury.scanning.summary import summarise
from motejury_node.detector import Place
from motejury_node.tables import ReadOptions, iso_time, read_places
from motejury_node.tables.readings import read_readings

NOON = "2026-03-13T12:00"


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(name, *lines):
    Path(name).write_text("\n".join(lines) + "\n", encoding="utf-8")
    return name


def test_positions_beside_the_readings_do_what_a_nodes_file_does():
    places = {f"{n:03}": Place(lat=52 + n / 64, lon=13.5) for n in range(4)}
    rows = [
        f"{iso_time(1.7e9 + 60 * step)},{node},{place.lat},{place.lon},{math.sin(step / 9):.2f}"
        for step in range(70)
        for node, place in places.items()
    ]
    save("in.csv", "time,station,Latitude,Longitude,temp", *rows)
    pages = []
    for nodes in (None, places, dict.fromkeys(places, Place())):
        scan("in.csv", nodes, report="page.html")
        pages.append(Path("page.html").read_bytes())
    assert pages[0] == pages[1] != pages[2]


def test_x_and_y_beside_the_readings_are_not_judged():
    rows = [f"{iso_time(1.7e9 + 60 * step)},n{n},{5 * n},0,{step % 7}" for step in range(20) for n in range(3)]
    summary = summarise(scan(save("in.csv", "time,node,x,y,temp", *rows), on_verdicts=(verdicts := []).extend))
    assert {verdict.channel for verdict in verdicts} == {"temp"}
    assert "positions from the readings" in summary


def test_a_radio_that_repeats_itself_is_not_silent_between_messages():
    rows = [
        f"{iso_time(1.7e9 + 60 * step + copy / 8)},Acme,{device},1,CRC,{9 + step % 5 / 10}"
        for step in range(30)
        for device in (4, 5)
        for copy in range(6)
    ]
    assert "silent" not in summarise(scan(save("in.csv", "time,model,id,channel,mic,temperature_C", *rows)))


def test_only_a_node_that_stays_put_gets_a_position():
    fixes = ["a,0,0", "a,52.5,13.25", "a,,", "a,52.5002,13.25", "bus,52,13", "bus,52.1,13", "c,999,13", "d,lost,13"]
    save("in.csv", "time,node,lat,lon,temp", *(f"{NOON}:0{n},{fix},7" for n, fix in enumerate(fixes)))
    recording = read_readings("in.csv", with_places=True)
    assert list(recording.places) == ["a"]
    assert (recording.places["a"].lat, recording.places["a"].lon) == pytest.approx((52.5001, 13.25))
    assert "no fixed latitude and longitude for bus, c, d" in recording.notes
    assert recording.channels == ["temp"]
    assert not read_readings("in.csv").places
    assert not read_readings("in.csv", ReadOptions(ignore=("lat",)), with_places=True).places


def test_one_position_is_not_given_to_every_sensor_of_a_row():
    assert not read_readings(save("in.csv", "time,lat,lon,s1,s2", f"{NOON},52,13,1,2"), with_places=True).places


def test_serial_numbers_do_not_keep_loggers_apart():
    files = [save(f"{n}.csv", f'Date Time,"Temp, °C (LGR S/N: {n}, SEN S/N: {n})"', f"{NOON},7.5") for n in (1, 2)]
    assert read_readings(files).series_names == [("1", "Temp, °C"), ("2", "Temp, °C")]


def test_serial_numbers_stay_where_they_tell_probes_apart():
    save("in.csv", "time,Temp (S/N: 1),Temp (S/N: 2),RH (S/N: 3)", f"{NOON},7.5,8,40")
    assert len(read_readings("in.csv").channels) == 3


def test_nodes_with_no_channel_in_common_are_noted():
    files = [save(f"{name}.csv", f"time,{name} temp", f"{NOON},7.5") for name in ("shed", "barn")]
    assert "judged alone" in summarise(scan(files))
    assert "judged alone" not in summarise(scan(files, options=ReadOptions(channel_name="temp")))


def test_clocks_going_back_are_noted_until_a_zone_is_named():
    hours = [0, 1, 2, 2, 3, 4, 5, 6, 7]
    save("in.csv", "time,node,temp", *(f"2025-10-26 0{hour}:30,a,{n}" for n, hour in enumerate(hours)))
    assert "first a temp at 2025-10-26T02:30:00Z (1 of them); if the clocks" in summarise(scan("in.csv"))
    assert "clocks" not in summarise(scan("in.csv", options=ReadOptions(timezone="Europe/Berlin")))


def test_a_silence_names_every_channel_that_shares_it():
    spans = {"rain": (60, 900), "temp": (120, 900), "wind": (1000, 1100)}
    episodes = [ScanEpisode("a", channel, "error", "silent", *span, "") for channel, span in spans.items()]
    counts = dict.fromkeys(("normal", "event", "suspect", "error", "unchecked"), 1)
    result = ScanResult(0, 2000, {"readings": 15}, {("a", channel): counts for channel in spans}, episodes, [])
    assert "  a rain, temp  from" in summarise(result)


def test_suspect_values_are_no_all_clear():
    counts = {"normal": 9, "event": 0, "suspect": 2, "error": 0, "unchecked": 0}
    assert "but 2 suspect values" in summarise(ScanResult(0, 60, {"readings": 11}, {("a", "temp"): counts}, [], []))


@pytest.mark.parametrize("footer", ["Total,3,7\nAverage,1.5,3.5", "TOTAL: 2 nodes,,", "Summe,3,7"])
def test_totals_under_a_nodes_table_are_not_nodes(footer):
    assert list(read_places(save("nodes.csv", "node,x,y", "sum,1,3", "b,2,4", footer))) == ["sum", "b"]
