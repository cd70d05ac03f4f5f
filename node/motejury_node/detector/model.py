"""The judge that ships with the package, and the record of what it is shown, from which the next is trained."""

from functools import cache
from importlib.resources import files
from io import BytesIO

from motejury_node.detector.kernel.figures import figure_names
from motejury_node.detector.kernel.judge import Model
from motejury_node.detector.kernel.series import Bench
from motejury_node.detector.records import Verdict


def unpack_model(packed: bytes) -> Model:
    return Model(BytesIO(packed), figure_names())


@cache
def shipped_model() -> Model:
    return unpack_model((files("motejury_node.detector") / "judge.bin").read_bytes())


class Lessons:
    """Each reading that the judge weighed. `corrections` are what the candidate estimates would add to `bases`.

    The two byte arrays hold 64-bit floats.
    """

    def __init__(self) -> None:
        self.verdicts: list[Verdict] = []
        self.figures = bytearray()
        self.corrections = bytearray()
        self.bases: list[float] = []

    def add(self, verdict: Verdict, bench: Bench) -> None:
        self.verdicts.append(verdict)
        self.figures += memoryview(bench.figures.values)
        self.corrections += memoryview(bench.corrections)
        self.bases.append(bench.scene.x)
