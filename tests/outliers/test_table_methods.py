"""Each method that needs no positions, against published figures, a library or a plain loop."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from sklearn.cluster import DBSCAN, KMeans
from sklearn.neighbors import LocalOutlierFactor

from motejury_sink.outliers import find_outliers
from motejury_sink.outliers.geometry.scales import Space
from motejury_sink.outliers.methods import density, knn
from motejury_sink.outliers.methods.grubbs import critical_value

LIST = [10, 12, 12, 13, 12, 14, 13, 100, 12, 11, 13, 10, 12]


@pytest.fixture
def random():
    return np.random.default_rng(3)


@pytest.fixture
def blobs(random):
    return np.repeat([[0, 0], [10, 0], [4, 9]], 100, axis=0) + random.standard_t(5, (300, 2))


def flagged(values, method, **parameters):
    return np.flatnonzero(find_outliers(values, method, **parameters).outlier).tolist()


def test_zscore_flags_only_the_100():
    assert flagged(LIST, "zscore") == [7]
    assert find_outliers(LIST, "zscore").score[7] == pytest.approx(3.4602, abs=5e-5)


def test_iqr_flags_the_100_and_both_10s():
    assert flagged(LIST, "iqr") == [0, 7, 11]


def test_mahalanobis_ranks_but_cannot_flag_among_five_rows():
    found = find_outliers([(2, 3), (3, 5), (4, 4), (5, 7), (100, 200)], "mahalanobis")
    assert found.score == pytest.approx([1.0781, 1.0524, 1.4131, 0.7309, 1.7886], abs=5e-5)
    assert not found.outlier.any()


def test_mahalanobis_ignores_a_column_that_follows_from_others(blobs):
    redundant = np.column_stack([blobs, blobs @ [1.8, -3] + 32])
    assert find_outliers(redundant, "mahalanobis").score == pytest.approx(find_outliers(blobs, "mahalanobis").score)


def test_robust_mahalanobis_sees_outliers_that_hide_each_other(random):
    values = np.vstack([random.normal(size=(200, 2)), random.normal(12, 0.5, (40, 2))])
    assert not find_outliers(values, "mahalanobis").outlier[200:].any()
    for table in (values, np.column_stack([values, values.sum(axis=1)])):
        found = find_outliers(table, "mahalanobis", robust=True)
        assert found.outlier[200:].all()
        assert found.outlier[:200].sum() <= 3


def test_robust_mahalanobis_copes_when_most_rows_are_equal():
    assert flagged([(5, 1)] * 50 + [(50, 1), (5, 30)], "mahalanobis", robust=True) == [50, 51]


@pytest.mark.parametrize(
    ("rows", "alpha", "published"),
    [(3, 0.05, 1.155), (10, 0.05, 2.290), (20, 0.05, 2.709), (100, 0.05, 3.384), (10, 0.01, 2.482), (20, 0.01, 3.001)],
)
def test_grubbs_critical_values(rows, alpha, published):
    assert critical_value(rows, alpha) == pytest.approx(published, abs=1.1e-3)


def test_grubbs_matches_a_plain_loop_despite_a_wild_value(random):
    values = np.append(random.standard_t(2, 300), 3.4e38)
    left = list(values)
    while True:
        worst = max(left, key=lambda value, mean=np.mean(left): abs(value - mean))  # noqa: B008
        if abs(worst - np.mean(left)) / np.std(left, ddof=1) <= critical_value(len(left), 0.05):
            break
        left.remove(worst)
    assert len(left) < 298
    assert flagged(values, "grubbs") == [row for row, value in enumerate(values) if value not in left]


def test_gaps_finds_a_point_between_clusters_that_zscore_misses(random):
    values = np.concatenate([random.uniform(9, 11, 50), random.uniform(29, 31, 50), [20]])
    assert flagged(values, "zscore") == []
    assert flagged(values, "gaps") == [100]


@pytest.mark.parametrize("columns", [1, 3, 20])
def test_lof_matches_scikit_learn(random, columns):
    values = random.standard_t(3, (300, columns))
    reference = LocalOutlierFactor()
    noise = reference.fit_predict(values) == -1
    found = find_outliers(values, "lof")
    assert found.score == pytest.approx(-reference.negative_outlier_factor_, rel=1e-6)
    assert (found.outlier == noise).all()


def test_lof_does_not_accuse_the_neighbours_of_a_repeated_row(blobs):
    repeated = np.vstack([blobs, np.tile(blobs[0], (100, 1))])
    assert find_outliers(repeated, "lof").score[1:300] == pytest.approx(find_outliers(blobs, "lof").score[1:])


@pytest.mark.parametrize("method", ["iqr", "gaps", "lof", "dbscan", "kmeans", "cbod", "markov", "kpca"])
def test_one_step_of_a_coarse_sensor_is_no_outlier(method):
    assert flagged([20.0] * 100 + [20.1, 25.0], method) == [101]


@pytest.mark.parametrize("radius", [0.3, 0.75, 2])
@pytest.mark.parametrize("decimals", [0, 9])
def test_dbscan_matches_scikit_learn(blobs, radius, decimals):
    values = blobs.round(decimals)
    noise = DBSCAN(radius, min_samples=5).fit_predict(values) == -1
    assert flagged(values, "dbscan", radius=radius) == np.flatnonzero(noise).tolist()


def test_dbscan_chooses_its_radius_in_any_units(random):
    values = np.vstack([random.normal(size=(300, 2)), random.normal(12, 1, (300, 2)), [6, 6]])
    assert flagged(values, "dbscan") == flagged(values * 1e4, "dbscan") == [600]


def test_kmeans_matches_a_plain_loop(blobs):
    points = (blobs - blobs.mean(axis=0)) / blobs.std(axis=0)
    labels = KMeans(3, n_init=10, random_state=1).fit_predict(points)
    expected = []
    for point, label in zip(points, labels, strict=True):
        cluster = points[labels == label]
        centre = cluster.mean(axis=0)
        expected.append(np.linalg.norm(point - centre) / np.median(np.linalg.norm(cluster - centre, axis=1)))
    found = find_outliers(blobs, "kmeans")
    assert found.score == pytest.approx(expected)
    assert (found.outlier == (np.array(expected) > 2)).all()


def test_kmeans_flags_an_outlier_that_wins_its_own_centre(blobs):
    assert 300 in flagged(np.vstack([blobs, [1e4, 1e4]]), "kmeans")


def test_cbod_finds_a_small_far_cluster_that_hides_from_lof(random):
    values = np.vstack([random.uniform(0, 10, (600, 2)), random.uniform(40, 42, (30, 2))])
    assert not find_outliers(values, "lof").outlier[600:].any()
    assert flagged(values, "cbod") == list(range(600, 630))


SHAPES = {
    "normal": lambda random, size: random.normal(size=size),
    "heavy tails": lambda random, size: random.standard_cauchy(size),
    "ties": lambda random, size: random.integers(0, 12, size),
    "far clusters": lambda random, size: random.normal(size=size) + 1e9 * random.integers(0, 3, (size[0], 1)),
    "mostly copies": lambda random, size: random.normal(size=size) * (random.random((size[0], 1)) < 0.01),
}


@settings(max_examples=20)
@given(
    shape=st.sampled_from(list(SHAPES)),
    columns=st.integers(1, 5),
    k=st.sampled_from([1, 5, 40]),
    top=st.sampled_from([1, 30, 400]),
)
def test_knn_gives_exactly_the_top_of_a_full_search(shape, columns, k, top):
    values = SHAPES[shape](np.random.default_rng(k + top), (knn.EXACT_ROWS + 1, columns))
    exact = KDTree(values).query(values, [k + 1])[0][:, 0]
    expected = sorted(row for row in np.argsort(-exact, kind="stable")[:top] if exact[row] > 0)
    found = find_outliers(values, "knn", k=k, top=top, scale=False)
    assert np.flatnonzero(found.outlier).tolist() == expected
    assert found.score[expected] == pytest.approx(exact[expected])
    assert (found.score >= exact * (1 - 1e-12)).all()
    assert found.score[~found.outlier].max() <= found.score[expected].min(initial=np.inf)


def test_knn_scores_on_a_small_table_are_brute_force(random):
    values = random.standard_t(3, (1500, 4))
    assert find_outliers(values, "knn").score == pytest.approx(np.sort(cdist(values, values))[:, 5])


def test_markov_matches_a_dense_eigen_solver(blobs, random):
    values = np.vstack([blobs, random.normal(60, 8, (3, 2))])
    distances = cdist(values, values) + np.diag(np.full(len(values), np.inf))
    tenth = np.sort(distances)[:, 9]
    radius = density.natural_radius(tenth, Space.of(values, scale=False))
    similarity = (distances <= tenth[:, None]) / (1 + (distances / radius) ** 2) ** 2
    total = similarity.sum(axis=1)
    chain = (1 - density.TELEPORT) * similarity / total[:, None] + density.TELEPORT * total / total.sum()
    eigenvalues, vectors = np.linalg.eig(chain.T)
    principal = np.abs(vectors[:, eigenvalues.real.argmax()])
    found = find_outliers(values, "markov")
    assert found.score == pytest.approx(np.median(principal) / principal, rel=1e-6)
    assert found.outlier[300:].all()


@pytest.mark.parametrize("rows", [60, 2000])
def test_kpca_finds_a_point_inside_a_ring(random, rows):
    angles = random.uniform(0, 2 * np.pi, rows)
    ring = np.column_stack([np.cos(angles), np.sin(angles)]) * random.normal(5, 0.15, (rows, 1))
    values = np.vstack([ring, [0.3, -0.2]])
    assert flagged(values, "mahalanobis") == []
    assert flagged(values, "kpca") == [rows]
