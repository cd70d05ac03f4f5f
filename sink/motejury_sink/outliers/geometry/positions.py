"""Latitude and longitude as points whose plain distances hold at the poles and across the date line."""

import numpy as np

from motejury_node.errors import UserError
from motejury_sink.outliers.records import Floats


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
