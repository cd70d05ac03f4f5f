"""Classical batch outlier methods behind one interface.

The sink imports this package to serve its routes, so numpy loads with the first use of `find_outliers`, and SciPy
and scikit-learn with the first method that needs them.
"""

import importlib
from typing import TYPE_CHECKING

from motejury_sink.outliers.catalogue import METHODS, PARAMETERS, Method
from motejury_sink.outliers.errors import MissingExtraError, TooFewRowsError

if TYPE_CHECKING:
    from motejury_sink.outliers.judge import find_outliers
    from motejury_sink.outliers.records import Outliers
else:

    def __getattr__(name):
        module = {"find_outliers": "judge", "Outliers": "records"}.get(name)
        if module is None:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{__name__}.{module}"), name)


__all__ = ["METHODS", "PARAMETERS", "Method", "MissingExtraError", "Outliers", "TooFewRowsError", "find_outliers"]
