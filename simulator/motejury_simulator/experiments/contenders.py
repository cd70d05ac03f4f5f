"""The detectors that an experiment can name, and where each of them runs."""

import gc
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from motejury_node.detector import Detector, Place, Settings
from motejury_node.errors import UserError
from motejury_node.pipeline.judging import AnyDetector, Pipeline
from motejury_node.reporting import Reporter, ReportSettings
from motejury_simulator.experiments.baselines import judge_in_batch
from motejury_simulator.experiments.own_detector import OwnDetector, find_factory, is_import_path, runs_on_motes
from motejury_simulator.radio.links import Station
from motejury_simulator.radio.motes import ForwardingMotes, JudgingMotes, Traffic, notable
from motejury_simulator.radio.topology import Topology
from motejury_simulator.scenarios import Scenario
from motejury_simulator.scoring import LABELS, Judged
from motejury_simulator.worlds import Recording
from motejury_sink.outliers import METHODS

CHECKS_ON_MOTES = {"motejury": "both", "temporal-only": "temporal", "spatial-only": "spatial"}
CENTRAL = "central"
DEFAULT_DETECTORS = (*CHECKS_ON_MOTES, CENTRAL)


def check_detector(name: str) -> None:
    if is_import_path(name):
        find_factory(name)
    elif name not in (*DEFAULT_DETECTORS, *METHODS):
        known = ", ".join([*DEFAULT_DETECTORS, *METHODS])
        raise UserError(f"there is no detector {name!r}; choose from {known}, or name your own as module:Class")


@dataclass(frozen=True)
class Trial:
    """One recording on one network. With no topology, every reading and summary simply arrives."""

    scenario: Scenario
    recording: Recording
    topology: Topology | None

    def judge(self, name: str) -> tuple[Judged, Traffic | None]:
        judged = Judged(self.recording)
        judged.label[:] = LABELS.index("normal")
        if self.topology and (name in CHECKS_ON_MOTES or (is_import_path(name) and runs_on_motes(name))):
            return judged, self._judge_on_motes(self.topology, self._factory(name), judged)
        arrived, traffic = self._collect(self.topology) if self.topology else (self.recording, None)
        if name in METHODS:
            judge_in_batch(name, arrived, judged)
        else:
            self._judge_in_one_place(name, arrived, judged)
        return judged, traffic

    def _settings(self, name: str) -> Settings:
        options = self.scenario.detector
        return Settings(
            sensitivity=options.sensitivity,
            max_series=len(self.recording.nodes) * len(self.recording.channels),
            send_every_reading=options.send_every_reading or name == CENTRAL,
            checks=CHECKS_ON_MOTES.get(name, "both"),
        )

    def _factory(self, name: str) -> Callable[[Mapping[str, Place]], AnyDetector]:
        if is_import_path(name):
            return lambda places: OwnDetector(name, places)
        settings = self._settings(name)
        return lambda places: Detector(places, settings)

    def _judge_on_motes(
        self, topology: Topology, make: Callable[[Mapping[str, Place]], AnyDetector], judged: Judged
    ) -> Traffic:
        recording, mesh = self.recording, topology.mesh
        reporting = ReportSettings(digest_interval=self.scenario.detector.digest_interval)

        def pipeline_of(station: Station) -> Pipeline:
            in_range = [station, *(link.target for link in station.links if link.target is not mesh.sink)]
            names = [recording.nodes[other.number] for other in in_range]
            return Pipeline(make({node: recording.places[node] for node in names}), Reporter(reporting))

        channels, delay = len(recording.channels), self.scenario.radio.delay
        motes = JudgingMotes(mesh, recording.nodes, channels, pipeline_of, recording.period, delay)
        for chunk in recording.chunks():
            judged.add(motes.replay(*chunk))
        judged.add(motes.finish())
        traffic = motes.traffic
        # The detectors hold cycles, and would otherwise still take their memory while the run is scored.
        del motes
        gc.collect()
        return traffic

    def _collect(self, topology: Topology) -> tuple[Recording, Traffic]:
        """The recording as the sink gets it."""
        arrived = replace(self.recording, values=self.recording.values.copy())
        motes = ForwardingMotes(topology.mesh, arrived.nodes)
        for times, nodes, channels, values in self.recording.chunks():
            lost = motes.forward(times, nodes, channels, values)
            at = arrived.locate([times[i] for i in lost], [nodes[i] for i in lost], [channels[i] for i in lost])
            arrived.values[at] = np.nan
        return arrived, motes.traffic

    def _judge_in_one_place(self, name: str, arrived: Recording, judged: Judged) -> None:
        places = {node: place for node, place in arrived.places.items() if place != Place()}
        detector = OwnDetector(name, places) if is_import_path(name) else Detector(places, self._settings(name))
        for chunk in arrived.chunks():
            judged.add(notable(detector.replay(*chunk)))
            detector.take_summaries()
        judged.add(notable(detector.finish()))
