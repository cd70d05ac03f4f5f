import gzip

import numpy as np
import pytest

from motejury.cli import main
from motejury_node.errors import UserError
from motejury_simulator.scenarios import build_recording, load_scenario, named_scenarios
from motejury_simulator.scenarios.loading import MAX_FILE_BYTES, parse_setting
from motejury_simulator.traffic.files import write_case
from motejury_simulator.worlds import Truth

SMALL = ["--set", "layout.nodes=9", "--set", "world.steps=300", "--set", "faults.rate=10"]


def small(**overrides):
    return load_scenario("grid", {"layout.nodes": 9, "world.steps": 300, "faults.rate": 10} | overrides)


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


@pytest.mark.parametrize("name", named_scenarios())
def test_every_named_scenario_has_faults_and_events(name):
    recording = build_recording(load_scenario(name, {"layout.nodes": 25} if name == "large" else {}))
    assert {Truth.ERROR, Truth.EVENT} <= set(np.unique(recording.truth))


def test_the_same_seed_gives_the_same_bytes_and_another_seed_others(tmp_path):
    for folder, seed in (("a", "1"), ("b", "1"), ("c", "2")):
        assert main(["simulate", "building", *SMALL, "--seed", seed, "--out", str(tmp_path / folder)]) == 0
    assert contents(tmp_path / "a") == contents(tmp_path / "b")
    assert contents(tmp_path / "a")["readings.csv.gz"] != contents(tmp_path / "c")["readings.csv.gz"]


def test_changing_the_faults_leaves_the_world_and_its_events_alone():
    few, many = build_recording(small(**{"faults.share": 0.1})), build_recording(small(**{"faults.share": 1}))
    np.testing.assert_array_equal(few.clean, many.clean)
    assert (few.truth == Truth.ERROR).sum() < (many.truth == Truth.ERROR).sum()


def test_a_written_case_reads_back_as_it_was(tmp_path):
    written = build_recording(small(**{"world.channels": ["co2", "temperature"], "world.gaps": False}))
    write_case(written, tmp_path)
    read = build_recording(load_scenario(tmp_path))
    assert read.places == written.places
    for chunk in written.chunks():
        here, there = read.locate(*chunk[:3]), written.locate(*chunk[:3])
        for grid in ("values", "truth", "kind", "clean"):
            np.testing.assert_array_equal(getattr(read, grid)[here], getattr(written, grid)[there])


def test_a_nodes_file_is_found_beside_its_scenario_and_names_stay_text(tmp_path):
    (tmp_path / "site.csv").write_text('node,lat,lon\n007,52.1,9.4\n=1+1,52.1001,9.4\n"a,b",52.1,9.4002\n')
    (tmp_path / "site.toml").write_text(
        '[layout]\nfile = "site.csv"\n[world]\nsteps = 200\n'
        '[[faults.planted]]\nshape = "Offset"\nnode = "007"\nstart = 150\nlength = 999\n'
    )
    assert main(["simulate", str(tmp_path / "site.toml"), "--out", str(tmp_path / "out")]) == 0
    assert b",=1+1" not in gzip.decompress((tmp_path / "out/readings.csv.gz").read_bytes())
    case = build_recording(load_scenario(tmp_path / "out"))
    assert sorted(case.nodes) == ["007", "=1+1", "a,b"]
    assert (case.truth[:, 150:, case.nodes.index("007")] == Truth.ERROR).sum() > 40


def test_a_recording_gets_faults_only_on_request_and_is_not_written_over(tmp_path, capsys):
    main(["simulate", *SMALL, "--set", "faults.rate=0", "--set", "events.count=0", "--out", str(tmp_path)])
    assert not build_recording(load_scenario(tmp_path)).episodes
    assert build_recording(load_scenario(tmp_path / "readings.csv.gz", {"faults.rate": 10})).episodes
    before = contents(tmp_path)
    assert main(["simulate", str(tmp_path), "--set", "faults.rate=10", "--out", str(tmp_path)]) == 1
    assert "also an input" in capsys.readouterr().err
    assert contents(tmp_path) == before


def test_dead_nodes_stop_reading():
    recording = build_recording(small(**{"radio.deaths": 1 / 3, "world.gaps": False}))
    assert np.isnan(recording.values[0, -1]).sum() == 3


def test_a_file_saved_on_windows_is_the_same_scenario(tmp_path):
    (tmp_path / "s.toml").write_bytes(b'\xef\xbb\xbfseed = 4\r\n[layout]\r\nkind = "Random"\r\n')
    scenario = load_scenario(tmp_path / "s.toml")
    assert (scenario.seed, scenario.layout.kind) == (4, "random")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[radio]\nlos = 0.1", "no setting radio.los; did you mean radio.loss"),
        ("[Radio]\nloss = 0.1", "no setting Radio; did you mean radio"),
        ("", "is empty"),
        ("loss = 0.1", "did you mean radio.loss"),
        ("[radio]\nloss = 20", "radio.loss = 20: should be less than or equal to 0.95"),
        ("[radio]\nloss = nan", "radio.loss = nan"),
        ("[radio]\nloss = 0,1", "not valid TOML.*line 2"),
        ('[layout]\nkind = "ring"', "should be one of grid, random, clustered"),
        ('[world]\nchannels = ["rain"]', "channels of the indoor world are temperature"),
        ('[[faults.planted]]\nshape = "spike"\nnode = "n01"', "faults.planted.start is missing"),
        ('[[faults.planted]]\nshape = "spike"\nnode = "x"\nstart = 1', "cannot plant on node 'x'"),
        ('[[events.planted]]\nshape = "local"\nnode = "n01"\nstart = 9999', "only 1440 steps"),
        ('[layout]\nfile = "a.csv"\nnodes = 9', "layout.nodes does nothing beside layout.file"),
        ('[recording]\nreadings = "a.csv"\n[world]\nsteps = 99', "world.steps does nothing beside a recording"),
        ("[layout]\nnodes = 100001", "less than or equal to 100000"),
        ("[layout]\nnodes = 100000\n[world]\nsteps = 100000", "over the limit of 100,000,000"),
        pytest.param("#" * (MAX_FILE_BYTES + 1), "over the limit", id="huge"),
        pytest.param("a = " + "[" * 5000, "not valid TOML", id="deep"),
    ],
)
def test_a_bad_scenario_names_the_cause(tmp_path, text, message):
    (tmp_path / "s.toml").write_text(text)
    with pytest.raises(UserError, match=message):
        build_recording(load_scenario(tmp_path / "s.toml"))


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("time,node,truth\n2024-01-01T05:00:00Z,a,error", "line 2: the recording has no reading of a"),
        ("time,node,truth\n2024-01-01T00:01:00Z,b,error", "the node 'b'"),
        ("time,node,truth\n2024-01-01T00:01:00Z,a,bad", "the truth 'bad'"),
        ("time,node\n2024-01-01T00:01:00Z,a", "no truth column"),
        ("time,node,truth\n2024-01-01T00:01:00Z,a,\n2024-01-01T00:02:00Z,a, ", "its truth column is empty"),
        ("time,node,truth\n2024-01-01T00:01:00Z,a,-1", "the truth '-1'"),
    ],
)
def test_bad_labels_name_the_cause(tmp_path, rows, message):
    readings = "".join(f"2024-01-01T00:0{minute}:00Z,a,{20 + minute / 10}\n" for minute in range(5))
    (tmp_path / "readings.csv").write_text(f"time,node,temperature\n{readings}")
    (tmp_path / "truth.csv").write_text(rows + "\n")
    with pytest.raises(UserError, match=message):
        build_recording(load_scenario(tmp_path))


@pytest.mark.parametrize(
    ("text", "values"),
    [("a=0,0.2", [0, 0.2]), ("a = grid, random", ["grid", "random"]), ('a=["x"],["y","z"]', [["x"], ["y", "z"]])],
)
def test_settings_as_typed(text, values):
    assert parse_setting(text) == ("a", values)


def test_a_single_word_will_do_for_a_list():
    assert small(**{"world.channels": "co2", "faults.shapes": "drift"}).faults.shapes == ("drift",)
