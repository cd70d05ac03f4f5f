import gzip
import io
import json
import random
from datetime import datetime

import duckdb
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from motejury_node.errors import UserError
from motejury_node.tables import ReadOptions, iso_time
from motejury_node.tables.readings import read_readings
from support.recordings import values

ROWS = [
    ("2024-03-12T23:30:00Z", "007", 1.5, 1013.25),
    ("2024-03-12T23:30:00Z", "NA", -2.25, None),
    ("2024-03-13T00:30:00Z", "007", 1.75, 998.0),
    ("2024-03-13T00:30:00Z", "NA", -3.5, 1001.5),
]
HEADER = ("time", "node", "temp", "pressure")
CLEAN = "".join(",".join("" if cell is None else str(cell) for cell in row) + "\n" for row in [HEADER, *ROWS])
BODY = CLEAN.partition("\n")[2]
EXPECTED = [(t, n, c, v) for t, n, a, b in ROWS for c, v in (("pressure", b), ("temp", a)) if v is not None]
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")


def respell_dates(text, first, second):
    return text.replace("2024-03-12T", first).replace("2024-03-13T", second).replace(":00Z", "")


SAME_AS_CLEAN = {
    "clean": CLEAN,
    "gzip": gzip.compress(CLEAN.encode()),
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "utf-16 with tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "decimal commas": SEMICOLONS,
    "thousands points": SEMICOLONS.replace("1013", "1.013").replace("1001", "1.001"),
    "quoted decimal commas": "".join('"' + line.replace(";", '","') + '"\n' for line in SEMICOLONS.split()),
    "padded": CLEAN.replace(",", " , "),
    "spaces": CLEAN.replace(",\n", ",NULL\n").replace(",", "   "),
    "spaces, also in times": CLEAN.replace(",\n", ",NA\n").replace(",", " ").replace("T", " "),
    "title": "Export, all nodes;;;\nStation;12\n\n" + SEMICOLONS,
    "commented header": "# made by a logger\n# " + CLEAN,
    "units": CLEAN.replace("pressure\n", "pressure\n,,°C,hPa\n"),
    "logger": '"TOA5","site","CR1000","1"\nTIMESTAMP,Station,temp,pressure\nTS,,C,hPa\n,,Avg,Smp\n' + BODY,
    "empty rows": CLEAN.replace("\n", "\n\n,,,\n"),
    "footer": CLEAN + "Total,,-2.5,3012.75\nEnd of export\n",
    "repeated header": CLEAN.replace("2024-03-13", ",".join(HEADER) + "\n2024-03-13"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "short row": CLEAN.replace(",\n", "\n"),
    "index column": "".join(f"{row - 1 if row else ''},{line}\n" for row, line in enumerate(CLEAN.split())),
    "other names": "Date/Time (UTC),Sensor ID,temp,pressure\n" + BODY,
    "zone in header": "Time (UTC+02:00),node,temp,pressure\n"
    + BODY.replace("T00", " 02").replace("12T23", "13 01").replace("Z", ""),
    "date and time apart": "Date,Time,node,temp,pressure\n" + respell_dates(BODY, "12.03.2024,", "13.03.2024,"),
    "date and hour": "date,hour,minute,node,temp,pressure\n"
    + respell_dates(BODY, "20240312,", "20240313,").replace(":", ","),
    "time without colon": "date,time,node,temp,pressure\n"
    + respell_dates(BODY, "2024-03-12,", "2024-03-13,").replace(":", "").replace("0030", "30"),
    "a column for each part": "YY,MM,DD,hh,mm,node,temp,pressure\n"
    + respell_dates(BODY, "2024,3,12,", "2024,3,13,").replace(":", ","),
    "day first": respell_dates(CLEAN, "12/03/2024 ", "13/03/2024 "),
    "month first": respell_dates(CLEAN, "3/12/2024 ", "3/13/2024 "),
    "long": "time,node,channel,value\n" + "".join(f"{t},{n},{c},{v}\n" for t, n, c, v in reversed(EXPECTED)),
    "long, other names": "ts,device,sensor,unit,reading\n" + "".join(f"{t},{n},{c},x,{v}\n" for t, n, c, v in EXPECTED),
    "json lines": "\n".join(json.dumps({"time": t, "node": n, c: v}) for t, n, c, v in EXPECTED),
    "json with NaN": "\n".join(json.dumps(dict(zip(HEADER, row, strict=True))) for row in ROWS).replace("null", "NaN"),
    "spreadsheet error": CLEAN.replace(",\n", ",#DIV/0!\n"),
    "json array": json.dumps([dict(zip(HEADER, row, strict=True)) for row in ROWS], indent=1),
    "columns by node and channel": "time,007_temp,007_pressure,NA_temp,NA_pressure\n"
    "2024-03-12T23:30Z,1.5,1013.25,-2.25,\n2024-03-13T00:30Z,1.75,998,-3.5,1001.5\n",
}


@pytest.mark.parametrize("variant", SAME_AS_CLEAN)
def test_files_as_people_save_them(read, variant):
    assert values(read(SAME_AS_CLEAN[variant])) == EXPECTED


@pytest.mark.parametrize(
    ("content", "cause", "options"),
    [
        (BODY, "no header.*--header", {"header": HEADER}),
        (("Météo\n" + CLEAN).encode("cp1252"), "not UTF-8.*--encoding", {"encoding": "cp1252"}),
        (CLEAN.replace("node", "where"), "no node column.*--node-column", {"node_column": "WHERE"}),
        (CLEAN + "soon 5,007,1,2\n", "line 6: cannot read 'soon 5'", {"skip_bad_rows": True}),
        (CLEAN + ",007,1,2\n", "line 6: the time is missing", {"skip_bad_rows": True}),
        (CLEAN + "2024-03-14,,1,2\n", "line 6: the node is missing", {"skip_bad_rows": True}),
        (CLEAN + "2024-03-14,007,1,5,2\n", "line 6: 5 cells", {"skip_bad_rows": True}),
        (CLEAN.replace(",\n", ",<0.5\n"), "line 3: '<0.5' under 'pressure'.*--missing", {"missing": "<0.5"}),
    ],
)
def test_a_message_names_the_cause_and_the_option_that_settles_it(read, content, cause, options):
    with pytest.raises(UserError, match=cause):
        read(content)
    assert values(read(content, **options)) == EXPECTED


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("time,node,temp\n", "no readings"),
        ("time,node\n2024-01-01,a\n", "no column of measurements"),
        ("node,temp\na,1\n", "no time column.*--period"),
        ("time,node,t,t\n2024-01-01,a,1,2\n", "two columns named 't'"),
        ("time,node,t\n01/02/2024,a,1\n02/02/2024,a,1\n", "line 2.*--date-order"),
        ("time,node,t\n13/02/2024,a,1\n02/13/2024,a,1\n", "line 3.*day-first"),
        ("time,node,t\n45364.5,a,1\n", "--time-format excel"),
        ('time,node,t\n2024-01-01,a,"1,234"\n', "--decimal"),
        ("time,node,t\n12:00,a,1\n", "no date column"),
        ("time,node,probe,t\n1,a,x,1\n1,a,y,2\n2,a,x,1\n2,a,y,2\n", "several different values"),
        ("time,kitchen,garage\n2024-01-01,1,2\n", "--each-column"),
        (CLEAN + '2024-03-14,"007,1,2\n2024-03-15,007,1,2\n', "line 6.*quotes"),
        ("time node a b\n1 x 1 2\n2 x 1 2\n3 x 2\n", "line 4: 3 cells"),
        (gzip.compress(CLEAN.encode())[:-20], "cut short"),
        ('{"time": 1, "node": "a", "t": 1}\n{"time": 2, "no', "line 2"),
        (b"PK\x03\x04 not a workbook", "not a workbook"),
        (b"PAR1 not Parquet", "cannot be read as Parquet"),
    ],
)
def test_bad_files_name_the_cause(read, content, cause):
    with pytest.raises(UserError, match=cause):
        read(content)


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_a_long_file_reads_the_same_however_it_is_split(read, monkeypatch, ending):
    monkeypatch.setattr("motejury_node.tables.formats._PART_CHARACTERS", 101)
    lines = ["time,node,a,b", *(f"{step},n,{step / 4},{-step if step % 7 else ''}" for step in range(900))]
    expected = values(read(ending.join(lines).replace("time", '"time"')))
    lines[300] = lines[300].replace(",", ", ")
    lines[351] = lines[351].removesuffix(",")
    lines[400:400] = ["", ",,,", lines[0]]
    lines[700] = lines[700].replace("n", '"n\n"')
    assert values(read(ending.join(lines))) == expected
    lines[500] += ",1"
    with pytest.raises(UserError, match="line 501: 5 cells"):
        read(ending.join(lines))


def test_a_workbook(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["About this export"])
    sheet = book.create_sheet("Data")
    for row in [["Title"], [], HEADER, *[(datetime.fromisoformat(t[:-1]), *rest) for t, *rest in ROWS]]:
        sheet.append(row)
    book.save(tmp_path / "a.xlsx")
    readings = read_readings(tmp_path / "a.xlsx")
    assert values(readings) == EXPECTED
    assert "'Data' and not Sheet" in readings.notes[0]
    with pytest.raises(UserError, match="no sheet 'Other'; it has Sheet, Data"):
        read_readings(tmp_path / "a.xlsx", ReadOptions(sheet="Other"))


def test_parquet(tmp_path):
    with duckdb.connect() as database:
        database.execute("CREATE TABLE t (time TIMESTAMPTZ, node TEXT, temp FLOAT, pressure DOUBLE)")
        database.executemany("INSERT INTO t VALUES (?, ?, ?, ?)", ROWS)
        database.table("t").write_parquet(str(tmp_path / "a[1].parquet"))
    assert values(read_readings(tmp_path / "a[1].parquet")) == EXPECTED


def test_standard_input_can_be_read_twice(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(SAME_AS_CLEAN["day first"].encode()))))
    assert values(read_readings("-")) == EXPECTED


def test_a_folder_with_one_file_for_each_sensor(tmp_path):
    (tmp_path / "007.csv").write_text("time,temp\n01/03/2024,1\n")
    (tmp_path / "shed.csv.gz").write_bytes(gzip.compress(b"time;temp\n13/03/2024;2,5\n"))
    (tmp_path / "nodes.csv").write_text("node,x,y\n007,0,0\n")
    readings = read_readings(tmp_path)
    assert values(readings) == [
        ("2024-03-01T00:00:00Z", "007", "temp", 1),
        ("2024-03-13T00:00:00Z", "shed", "temp", 2.5),
    ]
    assert "not read as readings: nodes.csv" in readings.notes[0]


@pytest.mark.parametrize(
    ("columns", "options", "series"),
    [
        ("001,002", {}, [("001", "value"), ("002", "value")]),
        ("s1,s2", {"channel_name": "co2"}, [("s1", "co2"), ("s2", "co2")]),
        ("temp_1,temp_2", {}, [("1", "temp"), ("2", "temp")]),
        ("attic,shed", {"nodes": ["attic", "shed"]}, [("attic", "value"), ("shed", "value")]),
        ("attic,shed", {"each_column": "channel"}, [("site", "attic"), ("site", "shed")]),
        ("temp_max,temp_min", {}, [("site", "temp_max"), ("site", "temp_min")]),
        ("field1,field2", {}, [("site", "field1"), ("site", "field2")]),
        ("pm10,pm25", {}, [("site", "pm10"), ("site", "pm25")]),
        ("wind_speed,wind_direction", {}, [("site", "wind_direction"), ("site", "wind_speed")]),
    ],
)
def test_what_columns_are_without_a_node_column(read, columns, options, series):
    assert read(f"time,{columns}\n2024-01-01,1,2\n2024-01-02,3,4\n", **options).series_names == series


@pytest.mark.parametrize(
    ("content", "first"),
    [
        ('"Plot: 1"\n"#","Date Time, GMT-05:00","Temp, F"\n1,06/13/24 07:00:00 AM,7\n', ("site", "Temp, F")),
        ("entity_id,state,last_changed\nsensor.shed_humidity,7,2024-06-13T12:00Z\n", ("sensor.shed", "humidity")),
        ("#group,false,false\n,_time,_value,_field,host\n,2024-06-13T12:00Z,7,co2,a\n", ("a", "co2")),
        ("Time (ms),sensor,value\n1718280000000,humidity,7\n", ("site", "humidity")),
        ("#YY MM DD hh mm WSPD\n#yr mo dy hr mn m/s\n2024 06 13 12 00 7\n", ("site", "WSPD")),
    ],
)
def test_exports_of_other_programs(read, content, first):
    assert values(read(content)) == [("2024-06-13T12:00:00Z", *first, 7)]


def test_what_is_not_read_is_named(read):
    rows = "".join(f"{n},{n},a,{'ERR' if n == 2 else n},v1.{n}.0,0,\n" for n in range(4))
    readings = read("A title\nReading#,time,node,NO,firmware,Label,spare\n" + rows + "4,4,a\n")
    assert (readings.channels, len(readings)) == (["NO"], 3)
    notes = "\n".join(readings.notes)
    for part in (
        "header: line 1",
        "short row",
        "'ERR' under NO",
        "Reading# (a row",
        "firmware (text",
        "Label (a l",
        "spare (e",
    ):
        assert part in notes


def test_names_that_differ_only_in_case_are_named(read):
    assert read("time,node,t\n1,shed,1\n2,Shed,1\n").notes[-1].endswith("letter case: shed, Shed")


def test_choosing_channels(read):
    assert read(CLEAN, channels="TEMP").channels == read(SAME_AS_CLEAN["long"], ignore="pressure").channels == ["temp"]
    assert read("time,node,label,t\n1,a,1,2\n", channels="label").channels == ["label"]
    with pytest.raises(UserError, match="no column or channel 'tmp'"):
        read(CLEAN, channels="tmp")


def test_a_period_stands_in_for_times(read):
    readings = read("mote temp\n1 5\n1 6\n2 7\n2 8\n", period=5)
    assert [(time[-3:], value) for time, _, _, value in values(readings)] == [
        ("00Z", 5),
        ("00Z", 7),
        ("05Z", 6),
        ("05Z", 8),
    ]


def test_a_date_far_down_settles_the_order(read):
    rows = [f"{1 + step // 24:02}/02/2024 {step % 24}:00,a,{step}\n" for step in range(14 * 24)]
    assert iso_time(read("time,node,t\n" + "".join(rows)).times[0]) == "2024-02-01T00:00:00Z"


@pytest.mark.parametrize("order", [list, reversed, sorted])
def test_the_hour_that_daylight_saving_repeats(read, order):
    clocks = ["01:30", "02:00", "02:30", "02:00", "02:30", "03:00"]
    rows = [f"2024-10-27 {clock},a,{step}\n" for step, clock in enumerate(clocks)]
    readings = read("time,node,t\n" + "".join(order(rows)), timezone="Europe/Paris")
    assert readings.values.tolist() == list(range(6))
    assert (readings.times - readings.times[0]).tolist() == [1800 * step for step in range(6)]


def test_row_order_and_chunks_change_nothing(read, monkeypatch):
    monkeypatch.setattr("motejury_node.tables.readings.recording._WINDOW", 100)
    rows = [f"{step},n{node},{step * node},{node}\n" for step in range(400) for node in range(12)]
    whole = read("time,node,b,a\n" + "".join(rows))
    shuffled = read("time,node,b,a\n" + "".join(random.Random(1).sample(rows, len(rows))))
    assert values(shuffled) == values(whole) == sorted(values(whole))

    first = next(whole.chunks(size=1000))
    assert first.values + next(whole.chunks(first.position)).values == whole.values.tolist()
    grown = read("time,node,b,a\n" + "".join(rows) + "999,a new node,1,1\n")
    changed = read("time,node,b,c\n" + "".join(rows))
    assert grown.fingerprint(1000) == whole.fingerprint(1000) != changed.fingerprint(1000)


@given(st.lists(st.tuples(st.integers(0, len(CLEAN)), st.integers(0, 30), st.text(',;\t "\n#{0a.-:\0', max_size=3))))
def test_a_damaged_file_is_read_or_refused(tmp_path_factory, edits):
    text = CLEAN
    for at, cut, put in edits:
        text = text[:at] + put + text[at + cut :]
    path = tmp_path_factory.getbasetemp() / "damaged.csv"
    path.write_text(text)
    try:
        assert all(node and channel for node, channel in read_readings(path).series_names)
    except UserError as error:
        assert "damaged.csv" in str(error)
