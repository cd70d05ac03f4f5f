"""Sensors that check each other. These are the public names; each is imported when it is first used."""

from importlib import import_module

# `typing` is slow enough to import that it would show in `motejury --help`.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from motejury.scanning import ScanResult as ScanResult
    from motejury.scanning import scan as scan
    from motejury_node.agent import Agent as Agent
    from motejury_node.agent import Config as Config
    from motejury_node.detector import ChannelType as ChannelType
    from motejury_node.detector import Detector as Detector
    from motejury_node.detector import Place as Place
    from motejury_node.detector import Settings as Settings
    from motejury_node.detector import Summary as Summary
    from motejury_node.detector import Verdict as Verdict
    from motejury_node.errors import UserError as UserError
    from motejury_node.reporting import Limit as Limit
    from motejury_node.reporting import Reporter as Reporter
    from motejury_node.reporting import ReportSettings as ReportSettings
    from motejury_node.tables import ReadOptions as ReadOptions
    from motejury_node.tables import read_places as read_places
    from motejury_node.wire.summaries import decode_summaries as decode_summaries
    from motejury_node.wire.summaries import encode_summaries as encode_summaries
    from motejury_simulator.experiments import run_experiment as run_experiment
    from motejury_simulator.scenarios import build_recording as build_recording
    from motejury_simulator.scenarios import load_scenario as load_scenario
    from motejury_sink.outliers import Outliers as Outliers
    from motejury_sink.outliers import find_outliers as find_outliers

_NAMES_BY_MODULE = {
    "motejury.scanning": "ScanResult scan",
    "motejury_node.agent": "Agent Config",
    "motejury_node.detector": "ChannelType Detector Place Settings Summary Verdict",
    "motejury_node.errors": "UserError",
    "motejury_node.reporting": "Limit Reporter ReportSettings",
    "motejury_node.tables": "ReadOptions read_places",
    "motejury_node.wire.summaries": "decode_summaries encode_summaries",
    "motejury_simulator.experiments": "run_experiment",
    "motejury_simulator.scenarios": "build_recording load_scenario",
    "motejury_sink.outliers": "Outliers find_outliers",
}
_MODULES = {name: module for module, names in _NAMES_BY_MODULE.items() for name in names.split()}
__all__ = sorted(_MODULES)


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'motejury' has no attribute {name!r}")
    return getattr(import_module(_MODULES[name]), name)


def __dir__() -> list[str]:
    return __all__
