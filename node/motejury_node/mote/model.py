"""Stands in for `detector/model.py` on a mote. The build has checked the judge's figures, and dropped their names."""

from motejury_node.detector.kernel.judge import Model

_loaded: list[Model] = []


def shipped_model() -> Model:
    if not _loaded:
        with open(__file__.rpartition("model.")[0] + "judge.bin", "rb") as file:
            _loaded.append(Model(file, []))
    return _loaded[0]
