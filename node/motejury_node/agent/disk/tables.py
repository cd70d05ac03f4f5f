"""The user's tables: the nodes file, and recordings to replay or warm up from. Only a recording loads numpy."""

from pathlib import Path
from typing import TYPE_CHECKING

from motejury_node.agent.config import Config
from motejury_node.agent.core.bridges import Pace
from motejury_node.agent.core.learned import Learned
from motejury_node.agent.counters import log
from motejury_node.detector import Detector, Place, Settings
from motejury_node.tables import ReadOptions, read_node_table
from motejury_node.wire.messages import NodeEntry

if TYPE_CHECKING:
    from motejury_node.tables.readings import Readings


def read_entries(path: Path | None) -> list[NodeEntry]:
    if path is None:
        return []
    table = read_node_table(path)
    for note in table.notes:
        log.warning("%s: %s", path, note)
    return table.entries


def read_recording(path: Path, options: ReadOptions, places: dict[str, Place]) -> "Readings":
    from motejury_node.tables.readings import read_readings

    readings = read_readings(path, options, nodes=places)
    for note in readings.notes:
        log.warning("%s", note)
    return readings


def warm_up(config: Config, learned: Learned, places: dict[str, Place]) -> bool:
    """Learn from `learn_from`, unless this state already has. Nothing in it is reported."""
    path = config.learn_from
    if path is None or learned.learned_from == str(path.resolve()):
        return False
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor

    # Another process takes the reader's memory with it when it ends; this one may run for a year.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        job = pool.submit(_learn, path, config.table, learned.detector, places, config.detector_settings())
        learned.detector, paces, count = job.result()
    learned.paces = paces | learned.paces
    learned.learned_from = str(path.resolve())
    log.info("learned from %d values of %d nodes in %s", count, len(paces), path)
    return True


def _learn(
    path: Path, options: ReadOptions, saved: bytes, places: dict[str, Place], settings: Settings
) -> tuple[bytes, dict[str, Pace], int]:
    readings = read_recording(path, options, places)
    detector = Detector.restore(saved, places, settings) if saved else Detector(places, settings)
    paces: dict[str, Pace] = {}
    for chunk in readings.chunks():
        detector.replay(chunk.times, chunk.nodes, chunk.channels, chunk.values)
        for time, node in zip(chunk.times, chunk.nodes, strict=True):
            (paces.get(node) or paces.setdefault(node, Pace("", time))).note(time)
    detector.finish()
    return detector.snapshot(), paces, len(readings)
