"""From a simulated world, through the detector, to incidents. benchmarks/incidents.py scores many larger ones."""

from contextlib import closing

from motejury_simulator.worlds import make_layout, make_world, plant_event, plant_fault
from motejury_sink.service import Sink
from motejury_sink.settings import Settings
from support.planted import batches_of, incidents_of_episodes


def test_each_blatant_event_and_fault_becomes_one_incident_of_its_own(tmp_path):
    world = make_world("indoor", make_layout("grid", 12), 420, period=900, channels=["temperature"], wildness=0)
    plant_event(world, "local", 5, 150, 30)
    plant_event(world, "network", 0, 340, 30)
    plant_fault(world, "offset", 0, 230, 40)
    plant_fault(world, "code", 11, 235, 40)
    batches = list(batches_of(world))
    with closing(Sink(Settings(db=tmp_path / "sink.db"))) as sink:
        for each in batches:
            sink.ingest("barn", each)
        found = [incidents for _, incidents in incidents_of_episodes(world, batches, sink)]
    assert [len(incidents) for incidents in found] == [1] * 4
    assert len(set().union(*found)) == 4
