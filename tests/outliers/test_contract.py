"""What every method promises."""

import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from motejury_node.errors import UserError
from motejury_sink.outliers import METHODS, PARAMETERS, TooFewRowsError, find_outliers

pytestmark = pytest.mark.filterwarnings("error")

ROWS = 144
PLANTED = 40


@pytest.fixture(params=METHODS)
def method(request):
    return request.param


@pytest.fixture
def places():
    return np.column_stack(np.divmod(np.arange(ROWS), 12)) + np.random.default_rng(0).uniform(-0.3, 0.3, (ROWS, 2))


@pytest.fixture
def values(places):
    """Two smooth fields, with one high value in the low part of the first."""
    values = places + np.random.default_rng(1).normal(0, 0.2, places.shape)
    values[PLANTED, 0] = 35
    return values


def assert_same(one, other, rows=slice(None)):
    np.testing.assert_allclose(one.score[rows], other.score, atol=1e-9)
    np.testing.assert_array_equal(one.outlier[rows], other.outlier)


def test_a_blatant_outlier_ranks_first_and_is_flagged(method, values, places):
    found = find_outliers(values, method, positions=places)
    assert found.score.shape == found.outlier.shape == (ROWS,)
    assert np.isfinite(found.score).all()
    assert found.score.argmax() == PLANTED
    assert found.outlier[PLANTED]
    assert found.outlier.mean() < 0.15


def test_inputs_are_not_modified_and_results_repeat(method, values, places):
    values[3, 1] = np.inf
    values.flags.writeable = places.flags.writeable = False
    assert_same(*(find_outliers(values, method, positions=places) for _ in range(2)))
    assert_same(*(find_outliers(values, method, positions=places, seed=7) for _ in range(2)))


@pytest.mark.parametrize("extra", [0.1, np.nan])
def test_a_constant_or_empty_column_changes_nothing(method, values, places, extra):
    wider = np.column_stack([np.full(ROWS, extra), values])
    assert_same(find_outliers(wider, method, positions=places), find_outliers(values, method, positions=places))


def test_constant_data_has_no_outliers(method, places):
    found = find_outliers(np.full((ROWS, 2), 0.1), method, positions=places)
    assert not found.outlier.any()
    assert not found.score.any()


def test_the_one_row_unlike_all_others_is_found(method, places):
    values = np.full(ROWS, 5.0)
    values[PLANTED] = 50
    flagged = set(np.flatnonzero(find_outliers(values, method, positions=places).outlier))
    if method in ("scatterplot", "moran"):
        # These two accuse an outlier's neighbours by definition.
        assert flagged
        assert all(np.linalg.norm(places[row] - places[PLANTED]) < 2.5 for row in flagged)
    else:
        assert flagged == {PLANTED}


def test_copies_of_an_ordinary_row_are_not_outliers(method, values, places):
    rows = np.append(np.arange(ROWS), np.full(30, 78))
    found = find_outliers(values[rows], method, positions=places[rows])
    assert np.isfinite(found.score).all()
    assert found.score.argmax() == PLANTED
    assert found.outlier[PLANTED]
    assert not found.outlier[ROWS:].any()


def test_rows_with_nothing_to_judge_are_set_aside(method, values, places):
    holed = values.astype(object)
    holed[[0, 9, 20]] = [[np.nan, np.nan], [None, None], [np.inf, -np.inf]]
    whole = np.delete(np.arange(ROWS), [0, 9, 20])
    found = find_outliers(holed, method, positions=places)
    assert np.isnan(found.score[[0, 9, 20]]).all()
    assert not found.outlier[[0, 9, 20]].any()
    assert_same(found, find_outliers(values[whole], method, positions=places[whole]), whole)


def test_only_column_methods_judge_a_partial_row(method, values, places):
    values[PLANTED, 1] = np.nan
    assert find_outliers(values, method, positions=places).outlier[PLANTED] == METHODS[method].by_column


def test_too_few_rows_get_a_message(method, values, places):
    least = METHODS[method].min_rows
    for rows in (0, 1, least - 1):
        with pytest.raises(TooFewRowsError, match=f"{method} needs at least {least} rows.*found {rows}"):
            find_outliers(values[:rows], method, positions=places[:rows])
    assert np.isfinite(find_outliers(values[:least], method, positions=places[:least]).score).all()


def test_groups_are_judged_apart(method, values, places):
    groups = ["a"] * ROWS + ["b"] * ROWS + ["lone"]
    found = find_outliers(
        np.vstack([values, values + 1000, [0, 0]]), method, positions=np.vstack([places, places, [0, 0]]), groups=groups
    )
    assert_same(found, find_outliers(values, method, positions=places), slice(ROWS))
    assert found.outlier[ROWS + PLANTED]
    assert np.isnan(found.score[-1])


def test_a_column_in_large_units_does_not_drown_another(method, values, places):
    assert find_outliers(values * [1, 1e5], method, positions=places).outlier[PLANTED]


def test_a_vanishing_spread_beside_a_huge_value_does_not_overflow(method, values, places):
    values[:, 0] = np.arange(ROWS) % 2 * 1e-300
    values[PLANTED, 0] = 3.4e38
    assert np.isfinite(find_outliers(values, method, positions=places).score).all()


def test_memory_is_far_below_a_square_matrix(method):
    rows = 12_000
    random = np.random.default_rng(2)
    values, places = random.normal(size=(rows, 2)), random.uniform(size=(rows, 2))
    values[rows // 2 :], places[rows // 2 :] = values[0], places[0]
    find_outliers(values[:20], method, positions=places[:20])
    tracemalloc.start()
    try:
        find_outliers(values, method, positions=places)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 8 * rows**2 / 50


CELLS = st.sampled_from([0.0, 1.0, 2.0, 0.1, 0.3, 0.1 + 0.2, -9999.0, 3.4e38, 1e-300, np.nan]) | st.floats(-1e6, 1e6)


@pytest.mark.parametrize("name", METHODS)
@settings(max_examples=30)
@given(data=st.data(), rows=st.integers(1, 40), columns=st.integers(1, 3))
def test_any_table_gets_finite_scores_or_a_message(name, data, rows, columns):
    values = data.draw(arrays(float, (rows, columns), elements=CELLS))
    places = data.draw(arrays(float, (rows, 2), elements=st.integers(0, 3) | st.floats(-1e3, 1e3)))
    try:
        found = find_outliers(values, name, positions=places)
    except TooFewRowsError:
        return
    assert np.isfinite(found.score[np.isfinite(values).all(axis=1)]).all()
    assert not found.outlier[np.isnan(found.score)].any()


@pytest.mark.parametrize(
    ("values", "method", "options", "message"),
    [
        (range(9), "best", {}, "no method 'best'; choose from zscore"),
        (range(9), "zscore", {"k": 3}, "zscore has no parameter 'k'; it takes threshold"),
        (range(9), "zscore", {"threshold": float("nan")}, "threshold must be a number from 0"),
        (range(9), "lof", {"k": 2.5}, "k must be a whole number from 1 to 200"),
        (range(300), "lof", {"k": PARAMETERS["k"].high + 1}, "k must be a whole number from 1 to 200"),
        (range(9), "lof", {"k": 9}, "lof with k = 9 needs at least 10 rows"),
        (range(9), "lof", {"scale": "no"}, "scale must be true or false"),
        (["1", "warm"], "iqr", {}, "values must be numbers.*warm"),
        ([[1, 2], [3]], "iqr", {}, "rows of equal length"),
        (np.zeros((2, 2, 2)), "iqr", {}, "rows by columns"),
        ([1, 2, 1e61, 3], "iqr", {}, "row 3 holds 1e\\+61"),
        (np.eye(6), "mahalanobis", {}, "more than 6 rows for 6 columns"),
        (range(9), "zscore", {"groups": [1, 2]}, "one label for each of the 9 rows"),
        (range(9), "zscore", {"groups": range(9)}, "each of the 9 groups is too small"),
        (range(9), "moran", {}, "needs the position"),
        (range(9), "moran", {"positions": [[0, 0]]}, "9 rows of two coordinates"),
        (range(9), "moran", {"positions": [[95, 0]] * 9, "geographic": True}, "95, 0 is not a latitude"),
        (range(4100), "cbod", {"radius": 0.1}, "too many clusters"),
    ],
)
def test_bad_input_names_its_cause(values, method, options, message):
    with pytest.raises(UserError, match=message):
        find_outliers(values, method, **options)


WITHOUT_THE_EXTRA = """
import sys
sys.modules["scipy"] = sys.modules["sklearn"] = None
import motejury_sink.outliers as outliers
assert "numpy" not in sys.modules
for method in outliers.METHODS:
    try:
        outliers.find_outliers(range(9), method, positions=[(n, n % 2) for n in range(9)])
        print(method, "works")
    except outliers.MissingExtraError as error:
        print(error)
"""


def test_without_the_extra_a_method_works_or_names_the_command():
    lines = subprocess.check_output([sys.executable, "-c", WITHOUT_THE_EXTRA], text=True).splitlines()
    assert [line.split()[0] for line in lines] == list(METHODS)
    working = {"zscore works", "iqr works", "gaps works"}
    assert {line for line in lines if 'pip install ".[outliers]"' not in line} == working
