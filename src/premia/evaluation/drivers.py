"""What drives the forecasts, for any model: each characteristic's effect, and pairs' effects.

Once a year, one month's forecasts are regressed on a cubic in each characteristic's rank. That
regression is a set of portfolios, so the forecasts' errors give each effect its own.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from premia.backtest.step import Step
from premia.core.arrays import Floats
from premia.core.lowrank import LowRank
from premia.core.record import Record
from premia.core.scores import among
from premia.data.ranks import scaled_ranks
from premia.evaluation.table import Table, Unavailable

PERCENTILES = (2, 10, 25, 50, 75, 90, 98)
_DEGREE = 3
_MOST_ASSETS = 1_500  # the forecasts hold no noise, so a sample of them will do
_PAIRS = 10
_RIDGE = 1e-9  # of the diagonal: only collinear columns, such as all the industries, feel it
_LEAST_LEFT = 0.005  # of the forecasts' variance; ties in the ranks leave less than this


@dataclass(frozen=True)
class _Additive:
    """One month's forecasts, as a sum of one curve for each characteristic."""

    ranks: Floats  # assets x characteristics, from -1 to 1
    degree: int
    basis: Floats  # centred: `degree` columns for each characteristic, and then the industries
    centre: Floats  # the means that were taken from those columns
    inverse: Floats  # of its Gram matrix
    forecast: Floats
    error: LowRank | None

    def estimate(self, portfolios: Floats) -> tuple[Floats, Floats]:
        """The forecast and the standard error of each row of weights."""
        values = portfolios @ self.forecast
        if self.error is None:
            return values, np.full(len(values), np.nan)
        return values, np.sqrt(self.error.variances_of(portfolios))

    def slopes(self, values: Floats) -> Floats:
        """Of each column of `values` on the basis."""
        return self.inverse @ (self.basis.T @ values)

    def curve_covariances(self) -> Floats:
        """Characteristics x degree x degree: the error of each curve's slopes."""
        count = self.ranks.shape[1]
        own, shape = slice(count * self.degree), (count, self.degree, -1)
        if self.error is None:
            return np.full((count, self.degree, self.degree), np.nan)
        roots = [self.slopes(self.error.loadings)[own]]
        if self.error.diagonal.any():
            roots.append(self.inverse[own] @ self.basis.T * np.sqrt(self.error.diagonal))
        return np.asarray(sum(root.reshape(shape) @ root.reshape(shape).mT for root in roots))


def drivers(step: Step) -> Mapping[str, ArrayLike] | None:
    """Rows of `characteristic`, `percentile` or else `partner`, `effect` and `se`."""
    if (fit := _additive(step)) is None:
        return None
    names = np.array(step.month.names)
    single, pairs = _marginal_effects(fit, names), _interactions(fit, names)
    return single if pairs is None else {k: np.r_[single[k], pairs[k]] for k in single}


def _marginal_effects(fit: _Additive, names: NDArray[Any]) -> dict[str, NDArray[Any]]:
    """The forecast at `PERCENTILES` of each characteristic, less its mean, with the rest fixed."""
    count, degree = fit.ranks.shape[1], fit.degree
    places = np.round(np.array(PERCENTILES) / 100 * (len(fit.ranks) - 1)).astype(int)
    points, own = np.sort(fit.ranks, axis=0)[places], slice(count * degree)
    curves = _powers(points, degree) - fit.centre[own].reshape(count, degree)
    curves = curves.swapaxes(0, 1)  # characteristics x points x degree
    effect = (curves @ fit.slopes(fit.forecast)[own].reshape(count, degree, 1)).ravel()
    se = np.sqrt(np.vecdot(curves @ fit.curve_covariances(), curves).clip(0)).ravel()
    return {
        "characteristic": np.repeat(names, len(points)),
        "partner": np.full(len(effect), ""),
        "percentile": np.tile(PERCENTILES, count).astype(float),
        "effect": effect,
        "se": se,
    }


def _interactions(fit: _Additive, names: NDArray[Any]) -> dict[str, NDArray[Any]] | None:
    """The slopes on the products of two ranks that best explain what the curves leave."""
    if len(names) < 2:
        return None
    centred = fit.forecast - fit.forecast.mean()
    left = centred - fit.basis @ fit.slopes(centred)
    if not left.var() > _LEAST_LEFT * centred.var():
        return None
    first, second = np.triu_indices(fit.ranks.shape[1], 1)
    scores = ((fit.ranks.T * left) @ fit.ranks)[first, second]
    strongest = np.argsort(-np.abs(scores), kind="stable")[:_PAIRS]
    first, second = first[strongest], second[strongest]
    products = fit.ranks[:, first] * fit.ranks[:, second]
    products -= products.mean(0) + fit.basis @ fit.slopes(products)
    slope, se = fit.estimate(_inverse_gram(products) @ products.T)
    pair = {"characteristic": names[first], "partner": names[second]}
    return pair | {"percentile": np.full(len(slope), np.nan), "effect": slope, "se": se}


def effect_table(record: Record) -> Table:
    """The single effects, averaged over the years, the widest first."""
    rows = _stored(record, "Marginal effects").query("partner == ''").astype({"percentile": int})
    mean = rows.groupby(["characteristic", "percentile"], sort=False)[["effect", "se"]].mean()
    width = mean["effect"].groupby("characteristic").transform("std")
    frame = mean.iloc[np.argsort(-width.to_numpy(), kind="stable")].reset_index()
    frame.columns = pd.Index(["Characteristic", "Percentile", "Effect", "Standard error"])
    note = (
        "The monthly forecast at a percentile of one characteristic, less its mean, with the "
        "others held fixed: from a regression of the forecasts on a cubic in each one's rank. "
        "Effects and errors are means over one month a year."
    )
    formats = {"Effect": ".3%", "Standard error": ".3%"}
    return Table("marginal_effects", "Marginal effects", frame, note, formats)


def interaction_table(record: Record) -> Table:
    """The pairs with the largest mean slopes."""
    rows = _stored(record, "Interactions")
    years, pairs = (
        rows["date"].nunique(),
        rows.query("partner != ''").groupby(["characteristic", "partner"]),
    )
    if not len(pairs):
        raise Unavailable("Interactions", "the forecasts are a sum of single effects")
    frame = pd.DataFrame(
        {
            "Slope": pairs["effect"].sum() / years,
            "Standard error": pairs["se"].mean(),
            "Share of years": pairs.size() / years,
        }
    )
    frame = frame.sort_values("Slope", key=abs, ascending=False, kind="stable").head(_PAIRS)
    note = (
        "The monthly forecast's slope on the product of two ranks, each from -1 to 1, beyond the "
        f"single effects. It counts as zero in a year when the pair is not among the {_PAIRS} "
        "strongest."
    )
    frame = frame.rename_axis(["First", "Second"]).reset_index()
    formats = {"Slope": ".3%", "Standard error": ".3%", "Share of years": ".0%"}
    return Table("interactions", "The strongest interactions", frame, note, formats)


def _stored(record: Record, analysis: str) -> pd.DataFrame:
    if "coefficients" not in record.diagnostics:
        raise Unavailable(analysis, "premia 0.1 did not store them")
    if "drivers" not in record.diagnostics:
        raise Unavailable(
            analysis, "they need a year of forecasts, and more assets than predictors"
        )
    return record.diagnostics["drivers"]


def _additive(step: Step) -> _Additive | None:
    month, forecast = step.month, step.forecast
    count, industries = len(month.names), len(month.industry_names)
    # Evenly spaced by forecast, so that the sample does not depend on the order of the rows.
    spacing = max(month.n_rows // _MOST_ASSETS, 1)
    degree = min((month.n_rows // spacing - industries) // (2 * count or 1), _DEGREE)
    if step.history.n_months % 12 or not count or degree < 1 or not np.ptp(forecast.mean):
        return None
    rows = np.zeros(month.n_rows, bool)
    rows[np.argsort(forecast.mean)[::spacing]] = True
    ranks = scaled_ranks(month.x)[rows].astype(np.float64)
    basis = _powers(ranks, degree).reshape(len(ranks), -1)
    if month.industry is not None:
        basis = np.column_stack([basis, month.industry[rows, None] == np.arange(industries)])
    centre = np.where((basis != basis[0]).any(0), basis.mean(0), basis[0])
    basis -= centre
    error = None if forecast.error is None else among(forecast.error, rows)
    return _Additive(ranks, degree, basis, centre, _inverse_gram(basis), forecast.mean[rows], error)


def _powers(ranks: Floats, degree: int) -> Floats:
    """Rows x characteristics x `degree`: the ranks, their squares and their cubes."""
    squares = ranks * ranks
    return np.stack([ranks, squares, squares * ranks][:degree], axis=-1)


def _inverse_gram(columns: Floats) -> Floats:
    """Zero for a column that is."""
    gram = columns.T @ columns
    unit = np.sqrt(np.where(np.diag(gram) > 0, np.diag(gram), np.inf))
    scale = np.outer(unit, unit)
    return np.asarray(np.linalg.inv(gram / scale + _RIDGE * np.eye(len(gram))) / scale)
