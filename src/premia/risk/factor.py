"""A factor risk model: Lambda Sigma_f Lambda' plus each asset's residual variance, shrunk."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from pydantic import Field

from premia.core.arrays import Floats, Ints, Mask, percentile
from premia.core.component import Many, register
from premia.core.errors import FitError
from premia.core.estimation import Risk
from premia.core.factors import named_columns
from premia.core.lowrank import LowRank
from premia.core.model import Covariance
from premia.core.panel import Panel
from premia.core.spectrum import root_less_noise, symmetric_inverse_root
from premia.risk import shrinkage

_ASSETS_PER_FACTOR = 10  # with fewer, a monthly regression mostly fits noise
_CHOICE_LASTS = 60  # months, since a new choice of factors repeats every month's regression
_THINNEST = 0.1  # of the median month's returns: the noise of a few stray rows swamps every factor
_COLLINEAR = 1e-8  # the variance of a mix of standardised columns that is only rounding
_LEAST_VARIANCE = 0.1  # of the median residual variance: a stale price is not a safe asset
_LEAST_SPECIFIC = 0.05  # of a residual's variance, so that no hedge looks perfect
_WIDEST_VOLATILITY = 5.0  # times the median, or over it: beyond lie bad prints and stale prices
# Stocks that are alike in these move together, whether or not a model forecasts from them.
STYLES = ("mom1m", "mom12m", "mom36m", "beta", "idiovol")


@dataclass(frozen=True)
class CrossSection:
    """A monthly statistic: the factor returns, then a residual for each name in the panel."""

    columns: tuple[int, ...]  # of [characteristics, industry dummies, styles]

    @property
    def width(self) -> int:
        """The number of factors, the market included."""
        return 1 + len(self.columns)

    def exposures(self, month: Panel) -> Floats:
        """[1, the columns], made orthonormal with the least change (Lowdin).

        So the first factor is the equal-weighted market, and near-copies of a characteristic
        cannot give wild factor returns.
        """
        x = _standardised(month, self.columns)
        whiten = symmetric_inverse_root(x.T @ x / len(x), above=_COLLINEAR)
        return np.column_stack([np.ones(len(x)), x @ whiten])

    def __call__(self, month: Panel) -> Floats:
        result = np.full(self.width + len(month.asset_names), np.nan)
        month = month.keep(~np.isnan(month.target))
        if month.n_rows == 0:
            return result
        exposures = self.exposures(month)
        result[: self.width] = slopes = month.target @ exposures / month.n_rows
        freedom = 1 - (exposures**2).sum() / month.n_rows**2  # the share of noise left unfitted
        if freedom > 1e-6:
            result[self.width + month.asset] = (month.target - exposures @ slopes) / freedom**0.5
        return result


@register("factor")
class FactorRisk(Risk):
    """Three layers, each shrunk by its own sampling error.

    1. The market, characteristics, industries and price styles, from monthly regressions.
    2. Each asset's own market beta and residual variance, from its record of residuals.
    3. The residuals' principal components: comovement that no characteristic explains.
    """

    characteristics: Many[str] | None = None
    """The names that are factors; null takes as many as the cross-section can carry."""
    components: int = Field(default=10, ge=0)
    """The most principal components of the residuals."""
    window: int = Field(default=120, ge=12)
    """Months of returns."""
    half_life: float = Field(default=48, ge=1)
    """In months, for betas and factor correlations."""
    volatility_half_life: float = Field(default=12, ge=1)
    """In months, for factor and residual variances."""
    lasting_beta: float = Field(default=0.67, ge=0, le=1)
    """The share of an asset's own beta that moves with the market; the rest is a factor apart.
    Betas drift towards the mean (Blume), so a hedge made of them is imperfect. 1 if they do not."""
    feedback: bool = True
    """Add the risk that past out-of-sample returns show it to miss along the forecast."""

    @property
    def columns(self) -> tuple[str, ...]:
        """The price styles, unless `characteristics` names the factors."""
        return STYLES if self.characteristics is None else ()

    def fit(self, history: Panel, seed: int) -> Covariance:
        recent = history.window(max(history.n_months - self.window, 0), history.n_months)
        regression = self._regression(history)
        table = recent.monthly(regression)
        usable = _usable_months(recent)
        factors = table[usable, : regression.width]
        if len(usable) < 2 or not np.ptp(factors[:, 0]):
            raise FitError(
                f"risk=factor found no variation in the {recent.n_months} months of returns "
                f"up to {recent.months[-1]}. Raise risk.window, or check the returns."
            )
        slow = shrinkage.decay(len(usable), self.half_life)
        fast = shrinkage.decay(len(usable), self.volatility_half_life)
        factors = factors - slow @ factors
        volatility = np.sqrt(fast @ factors**2)
        observed = shrinkage.correlations(factors, slow) * np.outer(volatility, volatility)
        # A factor return also holds the average of that month's residuals.
        dilution = fast @ (1 / recent.monthly(_known_returns)[usable])

        def covariance(month: Panel) -> LowRank:
            exposures = regression.exposures(month)
            residuals = table[np.ix_(usable, regression.width + month.asset)]
            betas = shrinkage.betas(residuals, factors[:, 0], slow)
            residuals -= np.outer(factors[:, 0], betas)
            traits = np.column_stack([exposures, _daily_variances(month)])
            variances = shrinkage.variances(residuals, fast, traits, observed[0, 0])
            variances = variances.clip(_LEAST_VARIANCE * np.median(variances))
            hidden = shrinkage.components(residuals, self.components)
            specific = np.clip(1 - (hidden**2).sum(1), _LEAST_SPECIFIC, None)
            exposures[:, 0] += self.lasting_beta * betas
            drifting = betas * np.sqrt((1 - self.lasting_beta**2) * observed[0, 0])
            root = root_less_noise(observed, dilution * variances.mean())
            loadings = np.column_stack(
                [exposures @ root, drifting, hidden * np.sqrt(variances)[:, None]]
            )
            return LowRank(loadings, variances * specific)

        return covariance

    def _regression(self, history: Panel) -> CrossSection:
        """Every column if the cross-section can carry them; else those that moved returns most."""
        end = history.n_months // _CHOICE_LASTS * _CHOICE_LASTS or history.n_months
        sample = history.window(max(end - self.window, 0), end)
        columns, named = np.arange(_candidates(history.month(0)).shape[1]), tuple[int, ...]()
        if self.characteristics is not None:
            named = named_columns(history, self.characteristics, "risk.characteristics")
            columns = len(history.names) + np.arange(len(history.industry_names))
        assets = int(np.median(sample.monthly(_known_returns)))
        room = max(assets // _ASSETS_PER_FACTOR - 1 - len(named), 0)
        if len(columns) > room:
            squares = sample.monthly(_squared_correlations)[_usable_months(sample)]
            strength = squares.sum(0)[columns] / sample.n_months
            columns = np.sort(columns[np.argsort(-strength.round(12), kind="stable")[:room]])
        return CrossSection((*named, *columns.tolist()))


def _usable_months(panel: Panel) -> Ints:
    """Those with enough returns to stand for the cross-section."""
    counts = panel.monthly(_known_returns)
    usual = np.median(counts[counts > 0]) if counts.any() else np.inf
    return np.flatnonzero(counts >= _THINNEST * usual)


def _known_returns(month: Panel) -> Floats:
    return np.array(np.count_nonzero(~np.isnan(month.target)), float)


def _candidates(month: Panel) -> Floats:
    """[characteristics, industry dummies, the ranks of the styles that are no characteristics]."""
    blocks: list[Floats | Mask] = [month.x]
    if month.industry is not None:
        blocks.append(month.industry[:, None] == np.arange(len(month.industry_names)))
    for style in STYLES:
        if style in month.columns and style not in map(str.lower, month.names):
            ranks = np.nan_to_num(percentile(month.columns[style]), nan=0.5)
            blocks.append(ranks.astype(np.float32)[:, None])
    return np.hstack(blocks) if len(blocks) > 1 else month.x


def _daily_variances(month: Panel) -> Floats:
    """Centred logs, as one column if the data has them: six months of days beat years of months."""
    volatility = month.columns.get("daily_volatility")
    if volatility is None or not (known := volatility > 0).any():
        return np.zeros((month.n_rows, 0))
    relative = np.where(known, volatility / np.median(volatility[known]), 1)
    logs = 2 * np.log(relative.clip(1 / _WIDEST_VOLATILITY, _WIDEST_VOLATILITY))
    centred: Floats = logs[:, None] - logs.mean()
    return centred


def _standardised(month: Panel, columns: Sequence[int] | None = None) -> Floats:
    """These of the candidates, or all; a constant one becomes zero."""
    x = _candidates(month)
    x = (x if columns is None else x.take(list(columns), axis=1)).astype(np.float64)
    x -= x.mean(0)
    scale = np.sqrt(np.einsum("ij,ij->j", x, x) / len(x))
    x /= np.where(np.ptp(x, axis=0) > 0, scale, np.inf)
    return x


def _squared_correlations(month: Panel) -> Floats:
    """A monthly statistic: of the returns with each candidate for a factor."""
    month = month.keep(~np.isnan(month.target))
    if month.n_rows == 0 or not np.ptp(month.target):
        return np.zeros(_candidates(month).shape[1])
    covariances = month.target @ _standardised(month) / month.n_rows
    squares: Floats = covariances**2 / month.target.var()
    return squares
