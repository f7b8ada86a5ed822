"""Array aliases, and the cross-sectional rank that sorts and diagnostics share."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
"""A NumPy array of floats, of any shape and precision."""
Ints = NDArray[np.integer[Any]]
"""A NumPy array of integers, most often positions of rows or months."""
Mask = NDArray[np.bool_]
"""Marks some of the rows or columns."""
Months = NDArray[np.datetime64]
Arrays = Mapping[str, NDArray[Any]]

MONTH, DAY = np.timedelta64(1, "M"), np.timedelta64(1, "D")


def percentile(values: Floats, among: Floats | None = None) -> Floats:
    """u = (average rank - 0.5) / N, so that ties stay together; NaN stays NaN.

    With `among`, each value is placed among those reference values (NYSE breakpoints).
    """
    order = np.argsort(values)  # NaN sorts last
    ordered = values[order]
    ordered = ordered[: ordered.searchsorted(np.nan)]
    reference = ordered if among is None else np.sort(among[~np.isnan(among)])
    if among is None and (ordered[1:] != ordered[:-1]).all():
        doubled = np.arange(1, 2 * len(ordered), 2)
    else:
        doubled = reference.searchsorted(ordered, "left") + reference.searchsorted(ordered, "right")
    u = np.full(len(values), np.nan)
    u[order[: len(ordered)]] = doubled / (2 * max(len(reference), 1))
    return u


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    """A view of `array` that cannot be written to."""
    view = array.view()
    view.flags.writeable = False
    return view


def month_end(months: Months | np.datetime64) -> Months:
    """The last calendar day of each month."""
    ends: Months = (np.asarray(months, "datetime64[M]") + MONTH).astype("datetime64[D]") - DAY
    return ends.astype("datetime64[ns]")


def iso_date(month: np.datetime64) -> str:
    """The last day of a month, as text such as 1990-01-31."""
    return str(month_end(month).astype("datetime64[D]"))
