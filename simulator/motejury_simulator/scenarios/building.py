"""From a scenario to readings with their truth."""

import contextlib
from enum import IntEnum

import numpy as np

from motejury_node.errors import UserError
from motejury_node.tables import read_places
from motejury_simulator.scenarios.cases import read_case
from motejury_simulator.scenarios.schema import Planted, Scenario
from motejury_simulator.worlds import (
    Recording,
    make_layout,
    make_world,
    plant_event,
    plant_events,
    plant_fault,
    plant_faults,
)

MAX_VALUES = 100_000_000


class Draw(IntEnum):
    """Each has its own random stream, so that changing one setting leaves the rest of a scenario as it was."""

    LAYOUT = 0
    WORLD = 1
    EVENTS = 2
    FAULTS = 3
    DEATHS = 4
    RADIO = 5


def seed_of(scenario: Scenario, draw: Draw, lap: int = 0) -> int:
    return int(np.random.SeedSequence([scenario.seed, draw, lap]).generate_state(1)[0])


def build_recording(scenario: Scenario) -> Recording:
    recording = build_background(scenario)
    plant_trouble(recording, scenario)
    return recording


def build_background(scenario: Scenario) -> Recording:
    """The world or the recording, before anything is planted in it."""
    layout, world = scenario.layout, scenario.world
    places = read_places(layout.file) if layout.file else None
    if scenario.recording:
        return read_case(scenario.recording, places)
    values = (len(places) if places else layout.nodes) * world.steps * len(world.channels or "12")
    if values > MAX_VALUES:
        raise UserError(f"the scenario has {values:,} values, over the limit of {MAX_VALUES:,}")
    return make_world(
        world.kind,
        places or make_layout(layout.kind, layout.nodes, seed_of(scenario, Draw.LAYOUT), layout.spacing),
        world.steps,
        world.period,
        seed_of(scenario, Draw.WORLD),
        world.channels,
        wildness=world.wildness,
        gaps=world.gaps,
        aligned=world.aligned,
    )


def plant_trouble(recording: Recording, scenario: Scenario, lap: int = 0) -> None:
    """Events, then faults, then deaths. A user's recording gets only what its scenario asks for."""
    events, faults = scenario.events, scenario.faults
    seed = seed_of(scenario, Draw.EVENTS, lap)
    for at, event in enumerate(events.planted):
        node, length = _locate(recording, event)
        plant_event(
            recording, event.shape, node, event.start, length, size=event.size, radius=event.radius, seed=seed + at
        )
    if not scenario.recording or events.model_fields_set - {"planted"}:
        plant_events(recording, seed, count=events.count, shapes=events.shapes)

    seed = seed_of(scenario, Draw.FAULTS, lap)
    for at, fault in enumerate(faults.planted):
        node, length = _locate(recording, fault)
        channel = _index(recording.channels, fault.channel or recording.channels[0], "channel")
        # In a later lap the fault may land on a gap, which must not stop live traffic.
        with contextlib.suppress(*[UserError] if lap else []):
            plant_fault(
                recording, fault.shape, node, fault.start, length, channel=channel, size=fault.size, seed=seed + at
            )
    if not scenario.recording or faults.model_fields_set - {"planted"}:
        plant_faults(recording, seed, rate=faults.rate, share=faults.share, shapes=faults.shapes)

    for node, step in deaths(recording, scenario, lap).items():
        recording.values[:, step:, node] = np.nan


def deaths(recording: Recording, scenario: Scenario, lap: int = 0) -> dict[int, int]:
    """For each node that dies, the first step at which it no longer measures or relays."""
    steps, nodes = recording.times.shape
    random = np.random.default_rng(seed_of(scenario, Draw.DEATHS, lap))
    order, last_steps = random.permutation(nodes), random.integers(steps // 4, steps, nodes)
    return {int(node): int(last_steps[node]) for node in order[: round(scenario.radio.deaths * nodes)]}


def _locate(recording: Recording, planted: Planted) -> tuple[int, int]:
    steps = len(recording.times)
    if planted.start >= steps:
        raise UserError(f"something is planted at step {planted.start}, but the scenario has only {steps} steps")
    return _index(recording.nodes, planted.node, "node"), min(planted.length, steps - planted.start)


def _index(names: list[str], name: str, what: str) -> int:
    if name not in names:
        raise UserError(
            f"cannot plant on {what} {name!r}: the scenario has {', '.join(names[:8])}" + "…" * (len(names) > 8)
        )
    return names.index(name)
