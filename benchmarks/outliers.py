"""The batch methods: knn against scikit-learn, growth with size, cost over the libraries, and peak memory.

Times are wall-clock, and each library may use every core.
"""

import resource
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

import numpy as np
from scipy import stats
from scipy.spatial import Delaunay, KDTree
from sklearn.cluster import DBSCAN, KMeans
from sklearn.covariance import EmpiricalCovariance
from sklearn.decomposition import KernelPCA
from sklearn.neighbors import LocalOutlierFactor, NearestNeighbors
from sklearn.preprocessing import scale

from motejury_sink.outliers import METHODS, find_outliers
from motejury_sink.outliers.methods.clusters import KMEANS_STARTS
from motejury_sink.outliers.methods.kernel import SAMPLE_ROWS

ROWS = 100_000


def timed(job):
    start = time.perf_counter()
    result = job()
    return time.perf_counter() - start, result


def best_times(*jobs, rounds=3):
    """Interleaved, so that a busy moment hits all alike."""
    return np.min([[timed(job)[0] for job in jobs] for _ in range(rounds)], axis=0)


def field(rows, columns, layout="random"):
    """A smooth field with noise, and one value in 200 wrong."""
    random = np.random.default_rng(1)
    places = random.uniform(size=(rows, 2))
    if layout == "grid":
        places = np.column_stack(np.divmod(np.arange(rows), int(rows**0.5))) / rows**0.5
    values = np.sin(places @ random.normal(0, 5, (2, columns))) + random.normal(0, 0.1, (rows, columns))
    values[::200] += random.normal(0, 2, values[::200].shape)
    return values, places


def kth_distances(algorithm, values, every=1):
    search = NearestNeighbors(n_neighbors=6, algorithm=algorithm, n_jobs=-1).fit(values)
    return search.kneighbors(values[::every])[0][:, -1]


def knn_against_scikit_learn():
    print(f"knn, top 30 of {ROWS:,} × 8, k = 5 (goal: 2× or more)")
    random = np.random.default_rng(2)
    shapes = {
        "normal": random.normal(size=(ROWS, 8)),
        "uniform": random.uniform(size=(ROWS, 8)),
        "50 clusters": random.normal(0, 10, (50, 8))[random.integers(50, size=ROWS)] + random.normal(size=(ROWS, 8)),
        "2 hidden factors": random.normal(size=(ROWS, 2)) @ random.normal(size=(2, 8))
        + random.normal(0, 0.05, (ROWS, 8)),
    }
    # Brute force takes the same time whatever the shape.
    brute, _ = timed(partial(kth_distances, "brute", shapes["normal"]))
    for shape, values in shapes.items():
        _, tree = min((timed(partial(kth_distances, name, values, 200))[0], name) for name in ("kd_tree", "ball_tree"))
        seconds, distances = timed(partial(kth_distances, tree, values))
        theirs, algorithm = min((seconds, tree), (brute, "brute"))
        ours, found = timed(partial(find_outliers, values, "knn", top=30))
        same = set(np.argsort(distances)[-30:]) == set(np.flatnonzero(found.outlier))
        print(f"  {shape:17} {ours:5.2f} s, {algorithm:9} {theirs:5.2f} s: {theirs / ours:4.1f}×, same rows: {same}")


def growth():
    print(f"Time for {ROWS:,} places over time for {ROWS // 10:,} (linear: 10×)")
    for method in ("spatial", "voronoi"):
        for layout in ("random", "grid"):
            inputs = [field(rows, 1, layout) for rows in (ROWS // 10, ROWS)]
            small, large = best_times(*(partial(find_outliers, v, method, positions=p) for v, p in inputs), rounds=2)
            print(f"  {method:8} {layout:7} {small:6.3f} s, {large:6.3f} s: {large / small:4.1f}×")


def cost_over_libraries():
    print(f"Time over the library's for the same job, {ROWS:,} × 3 (goal: 1.3× or less)")
    values, places = field(ROWS, 3)

    def tukey():
        low, high = np.percentile(values, [25, 75], axis=0)
        return (np.maximum(low - values, values - high) / (high - low)).max(axis=1) > 1.5

    def kernel_components():
        fit = KernelPCA(10, kernel="rbf").fit(values[:SAMPLE_ROWS])
        return [fit.transform(block) for block in np.array_split(values, 20)]

    def neighbours_mean():
        return values[KDTree(places).query(places, 9, workers=-1)[1][:, 1:]].mean(axis=1)

    peers = {
        "zscore": ("scipy.stats.zscore", lambda: np.abs(stats.zscore(values)).max(axis=1) > 3),
        "iqr": ("numpy.percentile", tukey),
        "mahalanobis": ("EmpiricalCovariance", lambda: EmpiricalCovariance().fit(values).mahalanobis(values)),
        "lof": ("LocalOutlierFactor", lambda: LocalOutlierFactor(n_jobs=-1).fit_predict(values)),
        "dbscan": ("DBSCAN", lambda: DBSCAN(0.05, n_jobs=-1).fit(values)),
        "kmeans": ("KMeans", lambda: KMeans(3, n_init=KMEANS_STARTS, random_state=0).fit_transform(scale(values))),
        "kpca": ("KernelPCA", kernel_components),
        "spatial": ("KDTree", neighbours_mean),
        "scatterplot": ("KDTree", neighbours_mean),
        "moran": ("KDTree", neighbours_mean),
        "voronoi": ("Delaunay", lambda: Delaunay(places).vertex_neighbor_vertices),
    }
    for method, (library, job) in peers.items():
        settings = {"radius": 0.05} if method == "dbscan" else {}
        ours, theirs = best_times(partial(find_outliers, values, method, positions=places, **settings), job)
        print(f"  {method:12} {ours:6.3f} s, {library:20} {theirs:6.3f} s: {ours / theirs:4.2f}×")


def time_and_peak(method):
    values, places = field(ROWS, 3)
    seconds = timed(partial(find_outliers, values, method, positions=places))[0]
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def memory():
    print(f"Time and the whole process's peak memory, {ROWS:,} × 3 (goal: under 2,000 MB)")
    for method in METHODS:
        with ProcessPoolExecutor(1, get_context("fork")) as fresh:
            seconds, megabytes = fresh.submit(time_and_peak, method).result()
        print(f"  {method:12} {seconds:6.3f} s {megabytes:5.0f} MB")


if __name__ == "__main__":
    # First, while this process is small and has started no threads.
    memory()
    knn_against_scikit_learn()
    growth()
    cost_over_libraries()
