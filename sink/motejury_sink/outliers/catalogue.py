"""Every method and parameter, described once for Python, the command line and the REST API."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral, Real

from motejury_node.errors import UserError

Setting = float | int | bool | None


@dataclass(frozen=True)
class Parameter:
    """A setting that several methods may share. Its bounds are inclusive."""

    kind: type[int] | type[float] | type[bool]
    meaning: str
    low: float = 0
    high: float = 1

    def checked(self, name: str, value: object) -> Setting:
        if self.kind is bool:
            if isinstance(value, bool):
                return value
            raise UserError(f"{name} must be true or false, not {value!r}")
        number_type, wanted = (Integral, "a whole number") if self.kind is int else (Real, "a number")
        if isinstance(value, number_type) and not isinstance(value, bool):
            number = self.kind(value)  # type: ignore[arg-type,call-overload,unused-ignore]
            if self.low <= number <= self.high:
                return number
        raise UserError(f"{name} must be {wanted} from {self.low:.10g} to {self.high:.10g}, not {value!r}")


PARAMETERS = {
    "threshold": Parameter(float, "the cut-off; higher flags fewer rows", 0, 1e9),
    "alpha": Parameter(float, "the significance level; lower flags fewer rows", 1e-12, 0.5),
    "k": Parameter(int, "how many neighbours; for kmeans, how many clusters", 1, 200),
    "top": Parameter(int, "the most rows to flag", 1, 1e9),
    "radius": Parameter(float, "how far a neighbourhood or cluster reaches", 1e-12, 1e12),
    "robust": Parameter(bool, "estimate the covariance so that outliers cannot hide each other"),
    "scale": Parameter(bool, "give columns equal spreads first; by default, when they differ over tenfold"),
    "seed": Parameter(int, "the seed for random choices", 0, 2**32 - 1),
}


@dataclass(frozen=True)
class Method:
    """`module` in `methods` holds a function called `name`. A default of None is chosen from the data."""

    name: str
    module: str
    summary: str
    defaults: Mapping[str, Setting]
    min_rows: int = 5
    by_column: bool = False
    needs_positions: bool = False

    def settings(self, given: Mapping[str, object]) -> dict[str, Setting]:
        """The defaults, overridden by those of `given` that are not None."""
        settings = dict(self.defaults)
        for name, value in given.items():
            if value is None:
                continue
            # Any method accepts a seed, so that a caller can seed them all alike.
            if name not in settings and name != "seed":
                raise UserError(f"{self.name} has no parameter {name!r}; it takes {', '.join(settings)}")
            checked = PARAMETERS[name].checked(name, value)
            if name in settings:
                settings[name] = checked
        return settings


def _by_column(name: str, module: str, summary: str, min_rows: int, **defaults: Setting) -> Method:
    return Method(name, module, summary, defaults, min_rows, by_column=True)


def _by_row(name: str, module: str, summary: str, **defaults: Setting) -> Method:
    return Method(name, module, summary, defaults)


def _by_place(name: str, module: str, summary: str, **defaults: Setting) -> Method:
    return Method(name, module, summary, defaults, needs_positions=True)


METHODS = {
    method.name: method
    for method in (
        _by_column("zscore", "columns", "distance from the mean, in standard deviations", 3, threshold=3.0),
        _by_column("iqr", "columns", "distance beyond the quartiles, in interquartile ranges", 4, threshold=1.5),
        _by_row("mahalanobis", "covariance", "distance under the covariance", alpha=0.001, robust=False, seed=0),
        _by_column("grubbs", "grubbs", "the two-sided Grubbs test, repeated", 3, alpha=0.05),
        _by_column("gaps", "columns", "a normal test in each class of the sorted values", 5, threshold=3.0),
        _by_row("lof", "density", "the local outlier factor", k=None, threshold=1.5, scale=None),
        _by_row("dbscan", "density", "the noise points of density clustering", k=4, radius=None, scale=None),
        _by_row("kmeans", "clusters", "distance to the centre of the row's cluster", k=3, threshold=2.0, seed=0),
        _by_row("cbod", "clusters", "small clusters far from the rest", radius=None, threshold=3.0, scale=None, seed=0),
        _by_row("knn", "knn", "the rows farthest from their k-th neighbour", k=None, top=None, scale=None),
        _by_row("markov", "density", "rows that a random walk seldom visits", k=None, threshold=10.0, scale=None),
        _by_row("kpca", "kernel", "a test on each kernel principal component", threshold=7.0, scale=None, seed=0),
        _by_place(
            "spatial", "spatial", "difference from the nearest places, repeated", k=None, threshold=3.0, top=None
        ),
        _by_place("scatterplot", "spatial", "residual of the neighbours' mean on the value", k=None, threshold=3.0),
        _by_place("moran", "spatial", "high among low, or low among high", k=None, threshold=0.0),
        _by_place("voronoi", "spatial", "the local Moran index over Voronoi neighbours", threshold=3.0),
    )
}


def method_named(name: str) -> Method:
    if name not in METHODS:
        raise UserError(f"there is no method {name!r}; choose from {', '.join(METHODS)}")
    return METHODS[name]
