"""Array aliases, and the cross-sectional rank that sorts and diagnostics share."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]
Months = NDArray[np.datetime64]
Arrays = Mapping[str, NDArray[Any]]


def percentile(values: Floats, among: Floats | None = None) -> Floats:
    """u = (average rank - 0.5) / N, so that ties stay together; NaN stays NaN.

    With `among`, each value is placed among those reference values (NYSE breakpoints).
    """
    reference = values if among is None else among
    reference = np.sort(reference[~np.isnan(reference)])
    order = np.argsort(values)  # sorted queries make the searches several times faster
    queries = values[order]
    doubled = np.empty(len(values))
    doubled[order] = reference.searchsorted(queries, "left") + reference.searchsorted(
        queries, "right"
    )
    return np.where(np.isnan(values), np.nan, doubled / (2 * max(len(reference), 1)))


def month_end(months: Months | np.datetime64) -> Months:
    """The last calendar day of each month."""
    ends: Months = (np.asarray(months, "datetime64[M]") + 1).astype("datetime64[D]") - 1
    return ends.astype("datetime64[ns]")
