"""Seeded floors on worlds that the judge never saw: a change that costs accuracy fails here.

`python tests/detector/test_floors.py` prints the figures.
"""

import numpy as np
import pytest

from motejury import Detector
from motejury_simulator.scoring import LABELS, Judged, score
from motejury_simulator.worlds import (
    LOCAL_SHAPES,
    WORLD_CHANNELS,
    Truth,
    make_layout,
    make_world,
    plant_event,
    plant_events,
    plant_faults,
    plant_local_change,
)

SMOOTH = (("indoor", "temperature", 120), ("weather", "humidity", 600), ("water", "conductivity", 900))
SUITED = {
    "smoke": (("air", "pm25", 900), ("air", "no2", 3600)),
    "wave": (("weather", "pressure", 120), ("weather", "pressure", 600)),
}
# F1 by reading and by alarm, a little under what the shipped judge reaches.
FAULT_FLOORS = {
    "spike": (0.65, 0.73),
    "burst": (0.92, 0.9),
    "stuck": (0.77, 0.85),
    "stuck_at": (0.85, 0.86),
    "offset": (0.64, 0.73),
    "drift": (0.26, 0.67),
    "noise": (0.69, 0.81),
    "code": (0.97, 0.95),
    "battery": (0.81, 0.9),
    "flicker": (0.83, 0.92),
}
# The share of events found.
EVENT_FLOORS = {"local": 0.58, "slow": 0.31, "network": 0.65, "front": 0.46, "plume": 0.24, "smoke": 0.75, "wave": 0.75}


def worlds(sites, nodes, steps, wildness=0.3):
    for seed, (kind, channel, period) in enumerate(sites):
        yield make_world(kind, make_layout("random", nodes, seed), steps, period, seed, [channel], wildness=wildness)


def judged(world):
    detector, verdicts = Detector(world.places), Judged(world)
    for chunk in world.chunks():
        verdicts.add(detector.replay(*chunk))
    verdicts.add(detector.finish())
    return verdicts


def means(figures, *names):
    return [float(np.nanmean([each[name] for each in figures])) for name in names]


def with_faults(shape):
    figures = []
    for world in worlds(SMOOTH, 6, 700):
        plant_faults(world, 1, rate=5 if shape == "spike" else 1.2, shapes=[shape])
        figures.append(score(world, judged(world)))
    return means(figures, "readings_f1", "alarms_f1")


def with_events(shape):
    figures = []
    for world in worlds(SUITED.get(shape, SMOOTH), 6, 800):
        plant_events(world, 1, count=3, shapes=[shape])
        figures.append(score(world, judged(world)))
    return means(figures, "events_found", "events_blamed")


def with_dimmings():
    """The shares found and blamed of those at noon on the second day."""
    figures = []
    for world in worlds([("solar", channel, 120) for channel in ("light", "power", "light")], 6, 1300):
        noon = 720 + int(np.nansum(world.values[0, 720:1200], axis=1).argmax())
        plant_event(world, "dimming", 0, noon - 30, 60)
        figures.append(score(world, judged(world)))
    return means(figures, "events_found", "events_blamed")


def with_local_changes(shape):
    """The shares of the changed readings that are blamed, and of the changes that are told of."""
    blamed, told = [], []
    for world in worlds(SMOOTH, 4, 600):
        changes = [plant_local_change(world, shape, node, 250 + 100 * node, seed=node) for node in range(2)]
        labels = judged(world).label
        blamed.append(np.mean(labels[world.truth == Truth.FRINGE] == LABELS.index("error")))
        noted = np.isin(labels[0], (LABELS.index("suspect"), LABELS.index("event")))
        told += [noted[each.start : each.stop, each.nodes[0]].any() for each in changes]
    return float(np.mean(blamed)), float(np.mean(told))


def when_sound(kind):
    """False alarms, and the share of readings that are flagged, on an unruly network with nothing wrong."""
    sites = [(kind, channel, 300) for channel in WORLD_CHANNELS[kind][:3]]
    figures = [score(world, judged(world)) for world in worlds(sites, 4, 1200, wildness=0.7)]
    return sum(each["false_alarms"] for each in figures), *means(figures, "idle_flags")


@pytest.mark.parametrize("shape", FAULT_FLOORS)
def test_each_kind_of_fault_is_caught(shape):
    by_reading, by_alarm = with_faults(shape)
    assert by_reading >= FAULT_FLOORS[shape][0]
    assert by_alarm >= FAULT_FLOORS[shape][1]


@pytest.mark.parametrize("shape", EVENT_FLOORS)
def test_each_shape_of_event_is_found_and_not_blamed(shape):
    found, blamed = with_events(shape)
    assert found >= EVENT_FLOORS[shape]
    assert blamed <= 0.005


def test_a_dimming_is_not_blamed():
    _, blamed = with_dimmings()
    assert blamed <= 0.005


@pytest.mark.parametrize("shape", LOCAL_SHAPES)
def test_a_real_change_on_one_node_is_told_of_and_not_blamed(shape):
    blamed, told = with_local_changes(shape)
    assert blamed <= 0.005
    assert told >= (0.65 if shape == "pulse" else 0.8)


@pytest.mark.parametrize("kind", WORLD_CHANNELS)
def test_a_sound_network_is_left_in_peace(kind):
    false_alarms, idle = when_sound(kind)
    assert false_alarms <= 1
    assert idle <= 0.06


if __name__ == "__main__":
    print("with_dimmings", *with_dimmings())
    for measure, names in (
        (with_faults, FAULT_FLOORS),
        (with_events, EVENT_FLOORS),
        (with_local_changes, LOCAL_SHAPES),
        (when_sound, WORLD_CHANNELS),
    ):
        for name in names:
            print(measure.__name__, name, *(f"{figure:.3f}" for figure in measure(name)))
