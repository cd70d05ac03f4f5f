"""Who neighbours whom. A recording asks this of the same places at every time, so small layouts are remembered."""

from functools import cached_property, lru_cache

import numpy as np
from scipy.sparse import coo_array, csr_array

from motejury_sink.outliers.geometry.neighbours import nearest
from motejury_sink.outliers.geometry.voronoi import voronoi_cells
from motejury_sink.outliers.records import Floats, Indices

_MAX_REMEMBERED_ROWS = 2000


class Sites:
    """Everything here is shared between calls, and must not be modified."""

    def __init__(self, places: Floats, k: int | None) -> None:
        self._places = places
        self._k = k or min(8, max(3, len(places) // 4))

    @staticmethod
    def of(places: Floats, k: int | None = None) -> "Sites":
        if len(places) > _MAX_REMEMBERED_ROWS:
            return Sites(places, k)
        return _remembered(places.tobytes(), len(places), k)

    @cached_property
    def neighbours(self) -> Indices:
        """The k nearest rows of each row."""
        return np.ascontiguousarray(nearest(self._places, self._k)[1])

    def listeners(self, row: int) -> Indices:
        """The rows that have this one among their neighbours."""
        starts, rows = self._by_neighbour
        return rows[starts[row] : starts[row + 1]]

    @cached_property
    def _by_neighbour(self) -> tuple[Indices, Indices]:
        links = self.neighbours.ravel()
        parts = np.ones(len(links), dtype=bool), links, np.arange(0, len(links) + 1, self._k)
        matrix = csr_array(parts, shape=(len(self._places),) * 2).tocsc()
        return matrix.indptr, matrix.indices

    @cached_property
    def cells(self) -> tuple[Indices, coo_array]:
        return voronoi_cells(self._places)


@lru_cache(maxsize=8)
def _remembered(places: bytes, rows: int, k: int | None) -> Sites:
    return Sites(np.frombuffer(places).reshape(rows, -1), k)
