"""Seeded sensor networks with known events and faults, to learn and test on."""

from motejury_simulator.worlds.backgrounds import from_table
from motejury_simulator.worlds.events import EVENT_SHAPES, USUAL_EVENT_SHAPES, plant_event, plant_events
from motejury_simulator.worlds.fault_shapes import USUAL_SHAPES
from motejury_simulator.worlds.faults import FAULT_SHAPES, SINGLE_FAULT_SHAPES, plant_fault, plant_faults
from motejury_simulator.worlds.layouts import LAYOUTS, make_layout
from motejury_simulator.worlds.local_changes import LOCAL_SHAPES, plant_local_change, plant_local_changes
from motejury_simulator.worlds.recording import KINDS, Episode, Recording, Truth
from motejury_simulator.worlds.synthetic import START, WORLD_CHANNELS, make_world
from motejury_simulator.worlds.variety import random_recording

__all__ = [
    "EVENT_SHAPES",
    "FAULT_SHAPES",
    "KINDS",
    "LAYOUTS",
    "LOCAL_SHAPES",
    "SINGLE_FAULT_SHAPES",
    "START",
    "USUAL_EVENT_SHAPES",
    "USUAL_SHAPES",
    "WORLD_CHANNELS",
    "Episode",
    "Recording",
    "Truth",
    "from_table",
    "make_layout",
    "make_world",
    "plant_event",
    "plant_events",
    "plant_fault",
    "plant_faults",
    "plant_local_change",
    "plant_local_changes",
    "random_recording",
]
