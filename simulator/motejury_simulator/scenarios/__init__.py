"""A scenario describes a network, what it measures and what goes wrong. It builds into a recording."""

from motejury_simulator.scenarios.building import build_recording
from motejury_simulator.scenarios.loading import load_scenario, named_scenarios
from motejury_simulator.scenarios.schema import Scenario

__all__ = ["Scenario", "build_recording", "load_scenario", "named_scenarios"]
