"""The judge: a small recurrent network. Two dense layers, an LSTM, and a dense layer over both lead to the outputs."""

import binascii
import json
import math
from typing import BinaryIO, Final

from mypy_extensions import i64

from motejury_node.detector.kernel.arrays import Floats, Rows, rows_of, zeros
from motejury_node.detector.kernel.floats import SURE, clip

# Outputs: log odds of three findings, then of the five kinds of error, then of the candidate estimates.
ERROR: Final = 0
APART: Final = 1  # wrong, or really changed here alone
EVENT: Final = 2
KINDS: Final = 4  # rows come in fours
ESTIMATES: Final = 9
OUTPUTS: Final = 16


class Layer:
    """The number of rows is a multiple of four. Weights stay whole numbers, which a mote keeps in 16 bits."""

    def __init__(self, bias: Floats, rows: Rows, scale: float) -> None:
        self.bias, self.rows, self.scale = bias, rows, scale

    def apply(self, inputs: Floats, outputs: Floats, start: i64, rows: i64, least: float) -> None:
        """The first `rows` sums, none below `least`, written from `start` on. Four at once keep the processor busy."""
        bias, scale, count = self.bias, self.scale, len(inputs)
        row: i64 = 0
        while row < rows:
            first, second = self.rows[row], self.rows[row + 1]
            third, fourth = self.rows[row + 2], self.rows[row + 3]
            a, b, c, d = bias[row], bias[row + 1], bias[row + 2], bias[row + 3]
            # Said once here, this spares the compiled loop its checks of each index.
            assert len(first) == count and len(second) == count and len(third) == count and len(fourth) == count
            for column in range(count):
                value = inputs[column]
                a += value * first[column]
                b += value * second[column]
                c += value * third[column]
                d += value * fourth[column]
            outputs[start + row], outputs[start + row + 1] = max(a * scale, least), max(b * scale, least)
            outputs[start + row + 2], outputs[start + row + 3] = max(c * scale, least), max(d * scale, least)
            row += 4


class Model:
    """A line of JSON names the figures and sizes the layers. Their biases and rows follow, as 16-bit integers."""

    def __init__(self, file: BinaryIO, figures: list[str]) -> None:
        head = json.loads(file.readline())
        if head["figures"] != figures:
            odd = sorted(set(head["figures"]) ^ set(figures))
            raise ValueError("the judge was trained on other figures: " + (", ".join(odd) or "their order differs"))
        self.checksum = 0
        self.layers: list[Layer] = []
        for rows, columns, scale in head["layers"]:
            self.layers.append(Layer(self._read(file, 1, rows)[0], self._read(file, rows, columns), scale))
        self.memory_size = len(self.layers[2].rows) // 2  # the LSTM's outputs, then its cells

    def _read(self, file: BinaryIO, rows: int, columns: int) -> Rows:
        """A layer at a time, as a mote has no room for the whole file beside its weights."""
        packed = file.read(2 * rows * columns)
        self.checksum = binascii.crc32(packed, self.checksum)
        return rows_of(packed, columns)


def sigmoid(odds: float) -> float:
    return 1.0 / (1.0 + math.exp(-clip(odds, SURE)))


class Judge:
    """A model with room to work in."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.is_overseen = True  # by a few rules that look at this. Not in training, where it must meet those cases
        first, second, gates, third, _ = model.layers
        self._first = zeros(len(first.rows))
        self._joined = zeros(len(second.rows) + model.memory_size // 2)
        self._gates = zeros(len(gates.rows))
        self._third = zeros(len(third.rows))
        self.odds = zeros(OUTPUTS)

    def weigh(self, figures: Floats, memory: Floats) -> None:
        """Advance a series' memory by one reading, and work out the odds of the three findings."""
        layers, joined, gates = self.model.layers, self._joined, self._gates
        units = len(memory) // 2
        width = len(joined) - units
        layers[0].apply(figures, self._first, 0, len(self._first), 0.0)
        layers[1].apply(self._first, joined, 0, width, 0.0)
        for unit in range(units):
            joined[width + unit] = memory[unit]
        layers[2].apply(joined, gates, 0, len(gates), -SURE)
        for unit in range(units):
            news = sigmoid(gates[unit]) * (2.0 * sigmoid(2.0 * gates[2 * units + unit]) - 1.0)
            cell = memory[units + unit] = sigmoid(gates[units + unit]) * memory[units + unit] + news
            joined[width + unit] = memory[unit] = sigmoid(gates[3 * units + unit]) * (2.0 * sigmoid(2.0 * cell) - 1.0)
        layers[3].apply(joined, self._third, 0, len(self._third), 0.0)
        layers[4].apply(self._third, self.odds, 0, KINDS, -SURE)

    def diagnose(self) -> None:
        """Work out the other outputs too, for the reading last weighed."""
        self.model.layers[4].apply(self._third, self.odds, 0, OUTPUTS, -SURE)
