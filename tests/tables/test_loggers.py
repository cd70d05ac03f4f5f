"""Look-alikes of what loggers and services export. All values are invented."""

import bz2
import gzip
import io
import json
import lzma
import sqlite3
import tarfile
import zipfile

import pytest

from motejury_node.detector import Place
from motejury_node.errors import UserError
from motejury_node.tables.readings import read_readings
from support.recordings import values

TIMES = ("2025-04-15T06:00:00Z", "2025-04-15T07:00:00Z", "2025-04-15T08:00:00Z")


def rows(template, first_hour=6):
    return "".join(template.format(n=n, h=f"{first_hour + n:02}", a=f"{n}.5", b=f"7{n}") + "\n" for n in range(3))


def campbell(station="Ridge", serial=77, table="Hourly"):
    return (
        f'"TOA5","{station}","CR300","{serial}","CR300.Std.10","CPU:a.CR300","1","{table}"\n'
        '"TIMESTAMP","RECORD","SlrW_Avg","LWmV"\n"TS","RN","",""\n"","","Avg","Smp"\n'
    ) + rows('"2025-04-15 {h}:00:00",{n},{a},{b}')


USGS = "# Water data\n#\nagency_cd\tsite_no\tdatetime\ttz_cd\t9_00010\t9_00010_cd\t8_00095\t8_00095_cd\n"
USGS += "5s\t15s\t20d\t6s\t14n\t10s\t14n\t10s\n" + rows("USGS\t0123\t2025-04-15 {h}:00\tEDT\t{a}\tP\t{b}\tA:[91]", 2)
EXPORTS = {
    "campbell": (campbell(), "Ridge", "SlrW_Avg", "LWmV"),
    "campbell with no name": (campbell("CR300Series"), "site", "SlrW_Avg", "LWmV"),
    "usgs": (USGS, "0123", "9_00010", "8_00095"),
    "dwd": (
        "STATIONS_ID;MESS_DATUM;QN_3;   F;   D;R1;MESS_DATUM_WOZ;eor\n"
        + rows("   12;20250415{h};   10;  {a};  {b};-999;20250415{h}:20;eor"),
        *("12", "F", "D"),
    ),
    "thingspeak": (
        "created_at,entry_id,field1,field2,field3,latitude,longitude,elevation,status\n"
        + rows("2025-04-15 {h}:00:00 UTC,{n},{a},{b},,,,,"),
        *("site", "field1", "field2"),
    ),
    "row counter": ("id,time,pm1,rh\n" + rows("90{n},2025-04-15 {h}:00,{a},{b}"), "site", "pm1", "rh"),
    "row key": ("ID,time,Logger No,p,q\n" + rows("f3a{n},2025-04-15 {h}:00,4,{a},{b}"), "4", "p", "q"),
    "units under the names": ("time,s1,s2\n,°C,%\n" + rows("2025-04-15 {h}:00,{a},{b}"), "site", "s1", "s2"),
    "units in the names": ("time,P (kW),U [V]\n" + rows("2025-04-15 {h}:00,{a},{b}"), "site", "P (kW)", "U [V]"),
    "joined words": ("time,AirTemp,SlrW\n" + rows("2025-04-15 {h}:00,{a},{b}"), "site", "AirTemp", "SlrW"),
    "radio as csv": (
        "time,msg,codes,model,id,channel,state,rssi,temperature_C,humidity\n"
        + rows("2025-04-15 {h}:00:00,,,Acme,5,2,,-3.{n},{a},{b}\n2025-04-15 {h}:00:01,,,Acme,5,2,,-4.{n},{a},{b}"),
        *("5", "temperature_C", "humidity"),
    ),
}


def expected(node, a, b):
    return sorted((time, node, *pair) for n, time in enumerate(TIMES) for pair in ((a, n + 0.5), (b, 70 + n)))


@pytest.mark.parametrize("export", EXPORTS)
def test_exports_need_no_option(read, export):
    content, *names = EXPORTS[export]
    assert values(read(content)) == expected(*names)


def test_series_as_rows(read):
    content = '"Series";"Time";"Value"\n' + rows('"p";"2025-04-15T{h}:00Z";{a}\n"q";"2025-04-15T{h}:00Z";{b}')
    assert read(content).series_names == [("p", "Value"), ("q", "Value")]


@pytest.mark.parametrize("mark", ".,")
def test_a_file_with_no_header_is_split_rightly(read, mark):
    content = rows("{n};2025.04.15 {h}:00;8;{a};{b};0").replace(".5", f"{mark}5")
    with pytest.raises(UserError, match=r"no header.*its 6 columns"):
        read(content)
    assert values(read(content, header="index,time,zone,t1,moisture,flag")) == expected("site", "t1", "moisture")


def test_stations_of_one_name_are_not_mixed(tmp_path):
    for name, content in zip("abcd", (campbell(), campbell(), campbell(serial=78), campbell(table="Day")), strict=True):
        (tmp_path / f"{name}.dat").write_text(content)
    assert read_readings(tmp_path).nodes == ["Ridge", "Ridge-78", "Ridge-Day"]
    assert read_readings(tmp_path / "a.dat", nodes=["a"]).nodes == ["a"]


def test_an_export_with_no_rows_does_not_stop_the_others(tmp_path):
    content = EXPORTS["dwd"][0]
    (tmp_path / "a.txt").write_text(content)
    (tmp_path / "b.txt").write_text(content.partition("\n")[0])
    readings = read_readings(tmp_path)
    assert len(readings) == 6
    assert readings.notes[-1].endswith("b.txt: no rows under the header")


def test_a_second_site_with_other_columns_is_not_read_under_the_first(read):
    with pytest.raises(UserError, match="line 10: a second table"):
        read(USGS + USGS.replace("_00010", "_00060"))


def test_an_id_that_comes_back_late_is_the_node(read):
    content = "id,time,temp\n" + "".join(f"{row % 300},{1_700_000_000 + row},1\n" for row in range(600))
    assert len(read(content).nodes) == 300
    assert len(read("id,time,temp\n" + rows("{n},2025-04-15,{a}")).nodes) == 3


def radio_log(*devices):
    events = [{"time": "1700000000", "enabled": 9, "frames": {"count": 3}, "stats": []}]
    for second in (0, 0.2, 0.4, 60, 60.2, 120):
        for model, channel, number in devices:
            identity = {"model": model, "channel": channel} | ({"id": number} if number else {})
            events.append({"time": f"{1_700_000_000 + second}", "protocol": 3, **identity, "wind": 2, "snr": second})
    return "\n".join(map(json.dumps, [*events, {"time": "1700000130", "src": "SDR", "lvl": 4, "msg": "Tuned"}]))


def test_a_radio_log_counts_each_message_once(read):
    readings = read(radio_log(("Acme", 1, 8), ("Acme", "B", 9)))
    assert readings.series_names == [("8", "wind"), ("9", "wind")]
    assert (readings.times - 1_700_000_000).tolist() == [0, 0, 60, 60, 120, 120]
    assert "skipped a row with no node and no reading: record 1 and 1 more" in readings.notes


def test_radio_devices_that_share_an_id_stay_apart(read):
    log = radio_log(("Acme", 1, 8), ("Acme", 2, 8), ("Bolt", 1, None), ("Bolt", 1, 9))
    assert read(log).nodes == ["9", "Acme/1/8", "Acme/2/8", "Bolt/1"]
    assert "Bolt/1/9" in read(log, nodes=["Bolt/1/9"]).nodes


def test_a_reading_with_no_node_is_no_statistic(read):
    with pytest.raises(UserError, match="record 9: the node is missing"):
        read(radio_log(("Acme", 1, 8)) + '\n{"time": "1700000140", "wind": 3}')


def test_x_and_y_are_positions(read):
    readings = read("time,node,X,Y,temp\n" + rows("{n},a,0,0,{a}\n{n},b,3,4.5,{a}\n{n},cart,{n}00,1,{a}"))
    assert (readings.channels, readings.places) == (["temp"], {"a": Place(0, 0), "b": Place(3, 4.5)})
    assert "no fixed x and y for cart" in readings.notes


@pytest.mark.parametrize(
    ("header", "row", "options", "channels"),
    [
        ("x,y,z,temp", "1,2,3,{a}", {}, ["temp"]),
        ("x,y,channel,value", "1,2,temp,{a}", {}, ["temp"]),
        ("x,y,z,temp", "{a},{b},3,{a}", {}, ["temp", "x", "y", "z"]),
        ("x,y", "{a},{b}", {}, ["x", "y"]),
        ("x,temp", "1,{a}", {}, ["temp", "x"]),
        ("x,y,temp", "1,2,{a}", {"channels": "x,y"}, ["x", "y"]),
    ],
)
def test_axes_that_are_measured_stay_channels(read, header, row, options, channels):
    readings = read(f"time,node,{header}\n" + rows("{n},a," + row), **options)
    assert (readings.channels, bool(readings.places)) == (channels, "x" not in channels)


def packed(kind):
    file = io.BytesIO()
    if kind == "zip":
        with zipfile.ZipFile(file, "w") as archive:
            archive.writestr("a.csv", USGS)
    else:
        with tarfile.open(fileobj=file, mode="w:gz") as archive:
            archive.addfile(tarfile.TarInfo("a.csv"))
    return file.getvalue()


def database():
    connection = sqlite3.connect(":memory:")
    connection.execute("CREATE TABLE t (a)")
    content = connection.serialize()
    connection.close()
    return content


UNSUPPORTED = {
    "NetCDF": gzip.compress(b"CDF\x01\0\0\0\x02\xff"),
    "HDF5": b"\x89HDF\r\n\x1a\n\0\0",
    "SQLite": database(),
    "bzip2": bz2.compress(USGS.encode()),
    "xz": lzma.compress(USGS.encode()),
    "zip archive of a.csv": packed("zip"),
    "tar archive": packed("tar"),
    "Campbell binary": b'"TOB1","Ridge"\r\n\xff\x01',
    "XML": b'<?xml version="1.0"?>\n<data/>',
    "HTML": b"<!DOCTYPE html>\n<p>Sign in</p>",
    "line protocol": b"air,node=a temp=1.5 1700000000000000000\n",
    "binary format": b"\x07\xfe\0\0\0\x91" * 9,
}


@pytest.mark.parametrize("name", UNSUPPORTED)
def test_an_unsupported_format_is_named(read, name):
    with pytest.raises(UserError, match=f"{name}.* not supported") as refusal:
        read(UNSUPPORTED[name])
    assert "--encoding" not in str(refusal.value)
