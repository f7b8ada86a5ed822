"""The predictors Z of a panel: characteristics, industries, macro series and their products.

Every column of Z is one of the base columns [1, characteristics, industry dummies] times a
series that is constant within a month. So Z need not be built to take its moments or to
multiply by it.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from premia.core.arrays import Floats, Ints
from premia.core.panel import Panel


@dataclass(frozen=True)
class ScaledColumns:
    """A block of Z: some base columns, times one number a month."""

    columns: Ints
    series: Floats


def terms(panel: Panel) -> tuple[ScaledColumns, ...]:
    """Z with its intercept first, in the order of `predictor_names`."""
    base = ScaledColumns(np.arange(base_width(panel)), np.ones(panel.n_months))
    scaled = np.arange(1 + panel.interactions * len(panel.names))
    return (base, *(ScaledColumns(scaled, series) for series in panel.macro.T))


def base_width(panel: Panel) -> int:
    """The number of base columns: the intercept, the characteristics and the industries."""
    return 1 + len(panel.names) + len(panel.industry_names)


def predictor_names(panel: Panel) -> list[str]:
    """The columns of Z after the intercept."""
    names = [*panel.names, *(f"industry {name}" for name in panel.industry_names)]
    for series in panel.macro_names:
        names += [series, *(f"{name} x {series}" for name in panel.names if panel.interactions)]
    return names


def predictors(panel: Panel, rows: Ints | slice = slice(None)) -> Floats:
    """Z without the intercept, dense and float32, for the given rows."""
    numbers = np.arange(*rows.indices(panel.n_rows)) if isinstance(rows, slice) else rows
    x, start = panel.x.take(numbers, 0), base_width(panel) - 1
    macro = panel.macro.astype(np.float32)[panel.offsets.searchsorted(numbers, "right") - 1]
    block = 1 + panel.interactions * x.shape[1]  # the columns of one macro series
    z = np.zeros((len(x), start + macro.shape[1] * block), np.float32)
    z[:, : x.shape[1]] = x
    if panel.industry is not None:
        known = np.flatnonzero((industry := panel.industry[rows]) >= 0)
        z[known, x.shape[1] + industry[known]] = 1
    z[:, start::block] = macro
    for k, series in enumerate(macro.T if panel.interactions else ()):
        np.multiply(series[:, None], x, out=z[:, start + k * block + 1 : start + (k + 1) * block])
    return z


def labelled_rows(panel: Panel) -> tuple[Floats, Floats]:
    """The predictors and targets of the rows whose target is known, in `training_order`."""
    rows = training_order(panel)
    return predictors(panel, rows), panel.target[rows]


def training_order(panel: Panel) -> Ints:
    """The rows with a known target, ordered by content, so that asset names cannot steer a fit."""
    known = np.flatnonzero(~np.isnan(panel.target))
    bits = np.ascontiguousarray(panel.x, np.float32).view(np.uint32)
    odd = np.random.default_rng(0).integers(2**31, size=bits.shape[1], dtype=np.uint32) * 2 + 1
    keys = [np.einsum("ij,j->i", bits, odd), panel.target]
    if panel.industry is not None:
        keys.insert(0, panel.industry)
    months = np.split(known, known.searchsorted(panel.offsets[1:-1]))
    return np.concatenate([rows[np.lexsort([key[rows] for key in keys])] for rows in months])


def project(
    month: Panel, coefficients: Floats, blocks: tuple[ScaledColumns, ...] | None = None
) -> Floats:
    """Z @ coefficients (a vector or a matrix) for one month, with Z made of `blocks` if given."""
    base = np.zeros((base_width(month), *coefficients.shape[1:]))
    start = 0
    for term in blocks or terms(month):
        base[term.columns] += term.series[0] * coefficients[start : start + len(term.columns)]
        start += len(term.columns)
    slopes, dummies = np.split(base[1:], [len(month.names)])
    product: Floats = month.x.astype(np.float64) @ slopes
    # The last level is the intercept alone, for an unknown industry (-1).
    levels = np.concatenate([dummies + base[0], base[:1]])
    product += levels[-1] if month.industry is None else levels.take(month.industry, 0)
    return product


def sums(month: Panel, values: Floats, blocks: tuple[ScaledColumns, ...]) -> Floats:
    """Z' values for one month, with Z made of `blocks`."""
    base: list[NDArray[Any]] = [values.sum(keepdims=True), values @ month.x.astype(np.float64)]
    if month.industry is not None:  # the unknown industry, -1, is counted first and dropped
        base.append(np.bincount(month.industry + 1, values, len(month.industry_names) + 1)[1:])
    columns = np.concatenate(base)
    return np.concatenate([term.series[0] * columns[term.columns] for term in blocks])
