"""Where rows are. Degrees become points whose plain distances hold at the poles and across the date line."""

from collections.abc import Mapping, Sequence

import numpy as np

from motejury_node.detector.records import Place
from motejury_node.errors import UserError
from motejury_sink.outliers.records import Floats


def positions_of(nodes: Sequence[str], places: Mapping[str, Place]) -> tuple[Floats, bool]:
    """Each node's coordinates, NaN where unknown, and whether they are degrees. The kind that more nodes have wins."""
    known = {node: places.get(node, Place()) for node in set(nodes)}
    geographic = sum(p.lat is not None for p in known.values()) > sum(p.x is not None for p in known.values())
    pairs = {node: (p.lat, p.lon) if geographic else (p.x, p.y) for node, p in known.items()}
    return np.array([pairs[node] for node in nodes], dtype=np.float64).reshape(-1, 2), geographic


def on_unit_sphere(degrees: Floats) -> Floats:
    for lat, lon in degrees[(np.abs(degrees) > (90, 360)).any(axis=1)][:1]:
        raise UserError(f"{lat:g}, {lon:g} is not a latitude and longitude in degrees")
    lat, lon = np.radians(degrees).T
    return np.column_stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])


def on_plane(places: Floats) -> Floats:
    """Centred plane coordinates. The stereographic projection keeps circles, and so keeps Voronoi neighbours."""
    if places.shape[1] == 2:
        return np.asarray(places - places.mean(axis=0))
    axes = np.linalg.svd(places.mean(axis=0)[None])[2]
    height, *across = axes @ places.T
    height *= np.sign(height.sum()) or 1
    return np.asarray(np.column_stack(across) / np.maximum(1 + height, 1e-6)[:, None])
