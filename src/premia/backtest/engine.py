"""The walk-forward loop. At month t no component is handed anything earned after t."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from premia.backtest.checks import checked_covariance, checked_values
from premia.backtest.importance import importance
from premia.backtest.refit import Refit
from premia.backtest.windows import Split
from premia.core.arrays import Arrays
from premia.core.errors import DataError
from premia.core.fingerprint import digest, library_digest
from premia.core.forecast import Forecast
from premia.core.lowrank import LowRank
from premia.core.model import (
    Capability,
    Errors,
    Fitted,
    HasRisk,
    Model,
    Residual,
    Risk,
    Uncertainty,
    Window,
)
from premia.core.panel import Panel
from premia.core.services import Cache


@dataclass(frozen=True)
class RefitCache:
    """Refits of one panel, kept under the digest of whatever made them."""

    cache: Cache | None = None
    panel_digest: str = ""

    def recall(self, maker: Any, month: int, compute: Callable[[], Refit]) -> Refit:
        if self.cache is None:
            return compute()
        key = digest(library_digest(), self.panel_digest, maker, month)
        if (arrays := self.cache.load(key)) is not None:
            return Refit.from_arrays(arrays)
        refit = compute()
        # An input file that changed during the fit must not be remembered under its old content.
        if key == digest(library_digest(), self.panel_digest, maker, month):
            self.cache.store(key, refit.to_arrays())
        return refit


@dataclass(frozen=True)
class Forecaster:
    """residual -> model -> uncertainty, refitted as the split says."""

    model: Model
    uncertainty: Uncertainty | None
    residual: Residual
    split: Split
    seed: int

    def walk(self, panel: Panel, cache: RefitCache) -> Iterator[tuple[int, Refit]]:
        """Each refit, with the month in which it is made."""
        panel, state = _for_components(panel), dict[str, Any]()
        for now in self.split.forecast_months(panel)[:: self.split.refit_every]:
            refit = cache.recall(self, now, partial(self._refit, panel, now, state))
            state = dict(refit.state)
            yield now, refit

    def _refit(self, panel: Panel, now: int, state: Arrays) -> Refit:
        window = self._window(panel, now, self.model.tuned, state)
        fitted = self.residual.fit(self.model, window)
        errors = self.uncertainty.estimate(fitted) if self.uncertainty else None
        months = _blind_months(panel, now, self.split.refit_every)
        forecasts = [self._forecast(fitted, errors, month) for month in months]

        start, end = window.train.months[[0, -1]]
        summary = {"train_start": str(start), "train_end": str(end), **fitted.fit.summary()}
        summary |= {"dof": np.nan} if errors is None else {"dof": errors.dof, **errors.summary}
        elapsed = now - self.split.forecast_months(panel).start
        if elapsed == 0:
            summary["validation_loss"] = self._validation_loss(panel, now, fitted)
        yearly = elapsed % 12 < self.split.refit_every and months[0].n_rows
        return Refit(
            forecasts,
            summary,
            importance(fitted.fit, months[0], forecasts[0].mean) if yearly else {},
            {name: list(map(float, curve)) for name, curve in fitted.fit.curves().items()},
            fitted.fit.state(),
        )

    def _window(self, panel: Panel, now: int, tuned: bool, state: Arrays) -> Window:
        boundary = now - self.split.validation
        while boundary > 0 and np.isnan(panel.window(boundary, now).target).all():
            boundary -= 1  # validation reaches back over a gap in the data
        start, end = max(self.split.training_start(boundary), 0), boundary if tuned else now
        train, validation = panel.window(start, end), panel.window(end, now)
        if np.isnan(train.target).all():
            raise DataError(
                f"{panel.summary.label or 'The data'} has no returns to learn from in the training "
                f"months before {panel.months[end]}. Fill the gap, or start after it (data.start)."
            )
        return Window(
            train,
            validation,
            _seed(self.seed, panel, now),
            previous=state,
            history=panel.window(start, now),
        )

    def _validation_loss(self, panel: Panel, now: int, fitted: Fitted) -> float:
        """Of the first window alone, since later validation months are earlier test months."""
        window = self._window(panel, now, tuned=True, state={})
        if not self.model.tuned:  # its fit has seen the validation months
            fitted = self.residual.fit(
                self.model, replace(window, validation=panel.window(now, now))
            )
        return self.model.validation_loss(fitted.fit, window.validation)

    def _forecast(self, fitted: Fitted, errors: Errors | None, month: Panel) -> Forecast:
        if not month.n_rows:
            return Forecast(np.zeros(0))
        fit, error, risk, exposures = fitted.fit, None, None, None
        # Rounded, so that equal assets tie however the arithmetic was vectorised.
        mean = checked_values(fit.predict(month), month, self.model).round(14)
        if errors is not None and self.uncertainty is not None:
            error = errors.covariance(month)
            if fitted.hidden_error and not errors.complete:
                error += fitted.hidden_error(month)
            error = checked_covariance(error, month, self.uncertainty)
        if Capability.RISK in self.model.offers:
            assert isinstance(fit, HasRisk)
            risk = checked_covariance(fit.risk(month), month, self.model)
            exposures = fit.exposures(month).astype(np.float32, order="C")
        return Forecast(mean, error, risk, exposures)


def walk_risk(
    risk: Risk, panel: Panel, months: range, seed: int, cache: RefitCache
) -> Iterator[LowRank | None]:
    """The covariance for each of `months`; None for a month without assets."""
    panel = _for_components(panel)

    def refit(now: int) -> Refit:
        covariance = risk.fit(panel.window(0, now), _seed(seed, panel, now))
        risks = [
            checked_covariance(covariance(month), month, risk) if month.n_rows else None
            for month in _blind_months(panel, now, risk.refit_every)
        ]
        return Refit([Forecast(np.zeros(0), risk=matrix) for matrix in risks])

    for now in months[:: risk.refit_every]:
        for forecast in cache.recall((risk, seed), now, partial(refit, now)).forecasts:
            yield forecast.risk


def _for_components(panel: Panel) -> Panel:
    """Read-only, and without the truth or the returns that portfolios earn."""
    return replace(panel, realized=None, truth=None).read_only()


def _blind_months(panel: Panel, now: int, count: int) -> list[Panel]:
    ahead = panel.window(now, min(now + count, panel.n_months))
    return [month.without_outcomes() for month in ahead.each_month()]


def _seed(seed: int, panel: Panel, now: int) -> int:
    """By calendar month, so that a refit is the same whichever others were run before it."""
    month = int(panel.months[now].astype(np.int64)) % 2**32
    return int(np.random.default_rng([seed, month]).integers(2**31))
