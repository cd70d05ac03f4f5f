"""Detectors compared over a scenario's settings and seeds."""

from motejury_simulator.experiments.results import Results
from motejury_simulator.experiments.sweep import run_experiment

__all__ = ["Results", "run_experiment"]
