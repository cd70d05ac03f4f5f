"""The methods that need positions, against PySAL's figures, SciPy's Voronoi diagram and plain loops."""

import numpy as np
import pytest
from scipy.spatial import KDTree, Voronoi

from motejury_sink.outliers import find_outliers
from motejury_sink.outliers.geometry import voronoi
from motejury_sink.outliers.methods.spatial import EXACT_ROWS

SPATIAL = ["spatial", "scatterplot", "moran", "voronoi"]

# The expected figures come from esda 2.9's Moran_Local, with the 3 nearest and with the Voronoi neighbours.
PLACES = [(0, 0), (4, 1), (9, 0), (1, 5), (5, 4), (10, 6), (0, 10), (6, 9), (11, 11), (3, 13)]
VALUES = [10, 11, 12, 11, 25, 13, 12, 14, 15, 13]
ESDA_NEAREST = [-0.4073, -0.2467, -0.2394, -0.2467, -0.9985, -0.1445, 0.0818, 0.0745, -0.0204, -0.0022]
ESDA_QUADRANTS = [2, 2, 2, 2, 4, 2, 3, 1, 4, 2]
ESDA_VORONOI = [0.4139, -0.1281, -0.1051, -0.1139, -0.8737, -0.0953, 0.1401, 0.027, -0.046, -0.0022]


def field(rows, seed=4):
    random = np.random.default_rng(seed)
    places = random.uniform(0, 10, (rows, 2))
    return places[:, 0] + random.standard_t(3, rows) * 0.3, places


def grid(side):
    return np.column_stack(np.divmod(np.arange(side * side), side)).astype(float)


def flagged(values, method, places, **parameters):
    return set(np.flatnonzero(find_outliers(values, method, positions=places, **parameters).outlier).tolist())


def edges(places):
    cell_of, adjacent = voronoi.voronoi_cells(places)
    row_of = np.argsort(cell_of)
    return {frozenset(pair) for pair in zip(row_of[adjacent.row].tolist(), row_of[adjacent.col].tolist(), strict=True)}


def test_spatial_finds_three_outliers_where_others_accuse_a_neighbour():
    places = grid(10) + np.random.default_rng(0).uniform(-0.2, 0.2, (100, 2))
    values = 20 + places[:, 0] * 0.3
    values[[22, 55, 77]] += [40, 12, -9]
    assert flagged(values, "spatial", places, k=3, top=3) == {22, 55, 77}
    beside = {row for row in range(100) if 0 < np.linalg.norm(places[row] - places[22]) < 2}
    for method in ("scatterplot", "moran"):
        assert set(np.argsort(find_outliers(values, method, positions=places, k=3).score)[-3:]) & beside


@pytest.mark.parametrize("rows", [500, 4 * EXACT_ROWS])
def test_spatial_matches_a_plain_loop(rows):
    values, places = field(rows)
    neighbours = KDTree(places).query(places, 9)[1][:, 1:]
    current, expected = values.copy(), {}
    while True:
        h = current - current[neighbours].mean(axis=1)
        z = np.abs(h - h.mean()) / h.std(ddof=1)
        worst = int(z.argmax())
        if z[worst] < 3:
            break
        expected.setdefault(worst, z[worst])
        current[worst] = current[neighbours[worst]].mean()
    found = find_outliers(values, "spatial", positions=places)
    assert len(expected) > 3
    assert set(np.flatnonzero(found.outlier)) == set(expected)
    if rows <= EXACT_ROWS:
        assert found.score[list(expected)] == pytest.approx(list(expected.values()))


def test_spatial_sees_a_row_that_breaks_the_relation_between_columns():
    random = np.random.default_rng(0)
    first = random.uniform(-1, 1, 225)
    values = np.column_stack([first, first + random.uniform(-0.05, 0.05, 225)])
    values[100] = 0.8, -0.8
    assert flagged(values, "spatial", grid(15)) == {100}
    assert flagged(values[:, 0], "spatial", grid(15)) == flagged(values[:, 1], "spatial", grid(15)) == set()


def test_scatterplot_matches_a_plain_loop():
    values, places = field(200)
    around = np.array([values[np.argsort(np.linalg.norm(places - place, axis=1))[1:9]].mean() for place in places])
    residual = around - np.polyval(np.polyfit(values, around, 1), values)
    expected = np.abs(residual) / residual.std(ddof=1)
    assert find_outliers(values, "scatterplot", positions=places).score == pytest.approx(expected)
    assert flagged(values, "scatterplot", places) == set(np.flatnonzero(expected > 3)) != set()


def test_moran_matches_esda():
    found = find_outliers(VALUES, "moran", positions=PLACES, k=3)
    assert -found.score == pytest.approx(ESDA_NEAREST, abs=5e-5)
    assert found.outlier.tolist() == [quadrant in (2, 4) for quadrant in ESDA_QUADRANTS]


def test_voronoi_matches_esda():
    assert -find_outliers(VALUES, "voronoi", positions=PLACES).score == pytest.approx(ESDA_VORONOI, abs=5e-5)


@pytest.mark.parametrize("tile", [50, voronoi.TILE_SITES])
@pytest.mark.parametrize("layout", ["even", "clustered", "far from the origin"])
def test_voronoi_neighbours_are_scipys_however_tiled(layout, tile, monkeypatch):
    monkeypatch.setattr(voronoi, "TILE_SITES", tile)
    random = np.random.default_rng(6)
    places = random.uniform(0, 100, (1000, 2))
    if layout == "clustered":
        places += random.normal(0, 500, (7, 2))[random.integers(7, size=1000)]
    expected = {frozenset(pair) for pair in Voronoi(places).ridge_points.tolist()}
    assert edges(places + (5e6 if layout == "far from the origin" else 0)) == expected


@pytest.mark.parametrize("tile", [20, voronoi.TILE_SITES])
def test_cells_that_meet_at_a_corner_are_not_neighbours(tile, monkeypatch):
    monkeypatch.setattr(voronoi, "TILE_SITES", tile)
    turned = grid(20) @ [[0.08, 0.06], [-0.06, 0.08]]
    assert edges(grid(20)) == edges(turned) == {frozenset(pair) for pair in KDTree(grid(20)).query_pairs(1.1)}


def test_voronoi_neighbours_along_a_line_and_a_circle():
    steps = np.arange(30)
    chain = {frozenset((step, step + 1)) for step in range(29)}
    assert edges(np.column_stack([steps * 0.1, steps * 0.3])) == chain
    assert edges(np.column_stack([np.cos(steps * 0.2), np.sin(steps * 0.2)])) == chain | {frozenset((0, 29))}


@pytest.mark.parametrize("method", ["spatial", "voronoi"])
@pytest.mark.parametrize("sites", [1, 2, 3, 20, 60])
def test_repeated_and_collinear_positions(method, sites):
    places = np.column_stack([np.arange(60) % sites, np.zeros(60)])
    values = np.full(60, 10.0)
    values[7] = 40
    assert flagged(values, method, places) == {7}


@pytest.mark.parametrize("method", SPATIAL)
@pytest.mark.parametrize(("lat", "lon"), [(60, 10), (-17, 180)])
def test_degrees_give_the_answer_of_metres_even_across_the_date_line(method, lat, lon):
    values, metres = field(150)
    degrees = (metres[:, ::-1] - 5) / 111_195 / [1, np.cos(np.radians(lat))] + [lat, lon]
    degrees[:, 1] = (degrees[:, 1] + 180) % 360 - 180
    found = find_outliers(values, method, positions=degrees, geographic=True)
    assert found.score == pytest.approx(find_outliers(values, method, positions=metres).score)


@pytest.mark.parametrize("method", SPATIAL)
def test_a_row_without_a_position_is_set_aside(method):
    values, places = field(50)
    places[0, 1] = np.nan
    score = find_outliers(values, method, positions=places).score
    assert np.isnan(score[0])
    assert score[1:] == pytest.approx(find_outliers(values[1:], method, positions=places[1:]).score)
