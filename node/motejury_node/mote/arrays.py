"""The kernel's arrays on a mote: 32 bits for each figure, and 16 for each weight."""

from array import array


def zeros(count: int) -> "array[float]":
    return array("f", bytes(4 * count))


class Rows:
    """One array, as an object for each row would take half as much again."""

    def __init__(self, packed: bytes, columns: int) -> None:
        self._weights, self._columns = memoryview(array("h", packed)), columns  # every board is little-endian

    def __len__(self) -> int:
        return len(self._weights) // self._columns

    def __getitem__(self, row: int) -> memoryview:
        return self._weights[row * self._columns : (row + 1) * self._columns]


rows_of = Rows
