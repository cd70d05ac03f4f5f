"""Nodes files, general tables, and writing."""

import csv
import gzip
import math
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from motejury_node.detector.records import Place
from motejury_node.errors import UserError
from motejury_node.tables import (
    as_text,
    check_outputs,
    csv_line,
    open_output,
    read_node_table,
    read_table,
    write_csv,
)
from motejury_node.wire.messages import NodeEntry


@pytest.mark.parametrize(
    "content",
    [
        "node,lat,lon,elevation,group\n007,48.855,-3.5,25,a\nb,,,,\n",
        "\ufeffSites\r\n\r\nStation ID;Latitude;Longitude;Altitude (m);Group\r\n007;48,855;-3,5;25;a\r\nb;;;NA;\r\n",
        "id\tlat\tlng\telev\tzone\n\tdeg\tdeg\tm\t\n007\t48.855\t-3.5\t25\ta\nb\n007\t48.855\t-3.5\t25\ta\n",
        "node,lat,lon,elevation,group\n007,48.855,-3.5,25,a\nb,,,,\n-----\nTotal,148.8,-3.5,25,\n",
        '[{"node": "007", "lat": 48.855, "lon": -3.5, "elevation": 25, "group": "a"}, {"node": "b"}]',
    ],
)
def test_nodes_files_as_people_save_them(content):
    expected = {"007": Place(lat=48.855, lon=-3.5, elevation=25, group="a"), "b": Place()}
    assert read_node_table(content.encode()).places == expected


def test_an_upload_tells_which_columns_it_has():
    table = read_node_table(b"Node,Name,Muted,Retired,Bought\n'=a,Shed,YES,,2020\n")
    assert table.entries == [NodeEntry("=a", name="Shed", muted=True)]
    assert table.columns == ("name", "muted", "retired")
    assert table.notes == ["columns left out: Bought"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("place,x,y\na,1,2\n", "no column named node"),
        ("node,x,q\na,1,2\n", "none for y"),
        ("node,p,q\na,1,2\n", "needs columns x and y"),
        ("node,x,y\na,1,2\nb,1,\n", "line 3.*both x and y"),
        ("node,x,y\na,1,2\nb,1,north\n", "line 3: 'north'"),
        ("node,x,y\na,here,there\nb,1,2\n", "line 2: 'here'"),
        ("node,x,y\na,1,2\na,1,3\n", "line 3.*twice"),
        ("node,x,y\n,1,2\n", "line 2.*no name"),
        ("node,lat,lon\na,120,2\n", "line 2.*90.*lat"),
        ("node,muted\na,maybe\n", "line 2.*muted"),
        ("a,1,2\nb,3,4\n", "no header"),
    ],
)
def test_bad_nodes_files_name_the_cause(content, cause):
    with pytest.raises(UserError, match=cause):
        read_node_table(content.encode())


def test_reading_nodes_and_reporting_load_nothing_heavy():
    program = (
        "import sys, motejury_node.reporting, motejury_node.tables as t; t.read_node_table(b'node,x,y\\na,1,2')\n"
        "assert not {'numpy', 'duckdb', 'python_calamine'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


def test_a_table_keeps_its_cells_and_names_what_is_not_measured():
    table = read_table(b"id;when;Size;colour;label\n007;13.01.2024;1,50;red;0\n008;14.01.2024;NA;blue;1\n")
    assert next(table.rows()) == ("007", "13.01.2024", "1,50", "red", "0")
    assert table.numeric_columns() == [table.find("size")] == ["Size"]
    assert table.numbers("size")[0] == 1.5
    assert math.isnan(table.numbers("size")[1])
    assert table.times("when") == [1705104000, 1705190400]
    assert all(name in table.notes[0] for name in ("id", "when", "colour", "label"))


def test_a_column_that_is_absent_or_doubled_is_refused():
    table = read_table(b"a,b,b\n1,2,3\n")
    with pytest.raises(UserError, match="no column 'c'; it has a, b, b"):
        table.numbers("c")
    with pytest.raises(UserError, match="two columns named 'b'"):
        table.numbers("B")


def test_formulas_become_text_and_numbers_stay():
    assert [as_text(cell) for cell in ("=A1", "+x", "-2+3", "@a", " =1")] == ["'=A1", "'+x", "'-2+3", "'@a", "' =1"]
    assert csv_line(["007", "-1.5", "-1,5", -2.0, None, math.nan, True]) == '007,-1.5,"-1,5",-2.0,,,true\n'


@given(st.lists(st.text('a1=-,;"\n\r\t '), min_size=2, max_size=5))
def test_a_written_line_reads_back(cells):
    assert next(csv.reader([csv_line(cells)])) == list(map(as_text, cells))


def test_a_failed_write_leaves_the_earlier_file(tmp_path):
    path = tmp_path / "out.csv.gz"
    write_csv(path, ["a"], [[1]])
    path.chmod(0o600)
    with pytest.raises(KeyboardInterrupt), open_output(path) as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert gzip.decompress(path.read_bytes()) == b"a\n1\n"
    assert list(tmp_path.iterdir()) == [path]
    write_csv(path, ["b"], [])
    assert path.stat().st_mode & 0o777 == 0o600


def test_a_file_that_the_shell_opened_is_added_to_and_not_replaced(tmp_path):
    path = tmp_path / "log"
    path.write_text("earlier\n")
    with path.open("a") as log:
        write_csv(f"/dev/fd/{log.fileno()}", ["a"], [])
    assert path.read_text() == "earlier\na\n"


def test_outputs_that_would_destroy_something_are_refused(tmp_path):
    source, link, new = tmp_path / "in.csv", tmp_path / "link.csv", tmp_path / "new.csv"
    source.touch()
    link.symlink_to(source)
    check_outputs([new, None, "-"], [source, "-", None])
    for outputs, cause in [
        ([link], "also an input"),
        ([new, str(new)], "two outputs"),
        (["-", "-"], "two outputs"),
        ([tmp_path], "is a folder"),
        ([new / "x.csv"], "does not exist"),
    ]:
        with pytest.raises(UserError, match=cause):
            check_outputs(outputs, [source])
