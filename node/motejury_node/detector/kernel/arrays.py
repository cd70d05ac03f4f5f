"""The kernel's arrays on a gateway. A mote has `mote/arrays.py` in this file's place."""

import struct
from typing import TypeAlias

from librt.vecs import vec

Floats: TypeAlias = vec[float]
Rows: TypeAlias = vec[vec[float]]


def zeros(count: int) -> Floats:
    return vec[float]([0.0] * count)


def rows_of(packed: bytes, columns: int) -> Rows:
    """From little-endian 16-bit integers."""
    return vec[vec[float]](
        [vec[float]([float(whole) for whole in row]) for row in struct.iter_unpack(f"<{columns}h", packed)]
    )
