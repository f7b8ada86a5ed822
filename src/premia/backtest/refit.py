"""Refits: pure tasks that turn a window into the forecasts of the months that follow it.

A refit has parts, each stored under the digest of whatever makes it: its `fit`, that fit's
`errors` and validation `loss`, and the `forecasts` that they give. So a new month, or another
uncertainty method, repeats only the parts that it changes.
"""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from premia.backtest.checks import checked_covariance, checked_values
from premia.backtest.coefficients import coefficient_table
from premia.backtest.importance import importance
from premia.backtest.timeline import Timeline, Timelines, View
from premia.backtest.windows import Split
from premia.core.arrays import Arrays, iso_date
from premia.core.codec import Unstorable, pack, unpack
from premia.core.estimation import Errors, Fitted, Residual, Risk, Uncertainty
from premia.core.events import labelled
from premia.core.fingerprint import digest, has_users_classes, library_digest
from premia.core.forecast import Forecast
from premia.core.model import Capability, Coefficients, HasRisk, Model, Window
from premia.core.panel import Panel

T = TypeVar("T")
FORECASTS = "forecasts"
# A part is not stored if it is quicker to make than to read back.
_ALWAYS_STORED, _BYTES_A_SECOND = 1e6, 2e7


@dataclass(frozen=True)
class Refit:
    """What one refit yields: a forecast for each month until the next, and an account of itself."""

    forecasts: list[Forecast]
    summary: dict[str, Any] = field(default_factory=dict)
    importance: dict[str, float] = field(default_factory=dict)
    curves: dict[str, list[float]] = field(default_factory=dict)
    coefficients: Coefficients | None = None
    state: Arrays = field(default_factory=dict)

    def without_forecasts(self) -> "Refit":
        """The account alone, which is small."""
        return replace(self, forecasts=[], state={})


class Parts:
    """A refit's parts as plain arrays: those that were `stored` before, and those `made` now."""

    def __init__(self, stored: Mapping[str, Arrays]) -> None:
        self.stored = stored
        self.made: dict[str, Arrays] = {}

    def get(self, name: str, context: Any, make: Callable[[], T]) -> T:
        """The stored part, or else a new one, which is kept if plain arrays can hold it."""
        if name in self.stored:
            with suppress(Unstorable):
                found: T = unpack(self.stored[name], context, copy=True)
                return found
        start, value = time.perf_counter(), make()
        with suppress(Unstorable):
            arrays = pack(value, context)
            worthwhile = _ALWAYS_STORED + _BYTES_A_SECOND * (time.perf_counter() - start)
            if sum(array.nbytes for array in arrays.values()) <= worthwhile:
                self.made[name] = arrays
            # Products round by the arrays' layout, so a cold run uses what a warm one would.
            value = unpack(arrays, context, copy=True)
        return value


class Refitter(ABC):
    """Something that is fitted again and again as time passes."""

    @property
    @abstractmethod
    def every(self) -> int:
        """The months between refits."""

    @property
    @abstractmethod
    def view(self) -> View:
        """Which timeline it is fitted on."""

    @abstractmethod
    def keys(self, timeline: Timeline, now: int, previous: Arrays) -> dict[str, str]:
        """The digest of all that each part of the refit at `now` depends on."""

    @abstractmethod
    def refit(self, timeline: Timeline, now: int, previous: Arrays, parts: Parts) -> Refit:
        """Fit on the months before `now`, and forecast from `now` on."""


@dataclass(frozen=True)
class RefitTask:
    """One refit, with all that a worker needs besides the timeline."""

    refitter: Refitter
    now: int
    previous: Arrays = field(default_factory=dict)  # the last fit's state, for a warm start
    stored: Mapping[str, Arrays] = field(default_factory=dict)

    def run(self, timelines: Timelines) -> dict[str, Arrays]:
        """The parts that it made, `FORECASTS` always among them."""
        timeline, parts = timelines[self.refitter.view], Parts(self.stored)
        with labelled(fit_date=iso_date(timeline.panel.months[self.now])):
            refit = self.refitter.refit(timeline, self.now, self.previous, parts)
        return parts.made | {FORECASTS: pack(refit)}


@dataclass(frozen=True)
class Forecaster(Refitter):
    """residual -> model -> uncertainty, on the windows that the split gives."""

    model: Model
    uncertainty: Uncertainty | None
    residual: Residual
    split: Split
    seed: int
    horizon: int = 1

    @property
    def every(self) -> int:
        return self.split.refit_every

    @property
    def view(self) -> View:
        return View(horizon=self.horizon)

    def keys(self, timeline: Timeline, now: int, previous: Arrays) -> dict[str, str]:
        bounds = self.split.bounds(timeline.panel, now, self.horizon)
        window = (timeline.history_digest(bounds.start, now), bounds.shifted(-now), previous)
        fit = digest(library_digest(), window, self.model, self.residual, self.seed)
        errors = digest(fit, self.uncertainty)
        forecasts = digest(
            errors, timeline.blind_digest(now, self.every), self._duties(timeline, now)
        )
        keys = {"fit": fit, "loss": digest(fit, "loss"), "errors": errors}
        if has_users_classes(self):
            # Their values may be indexed by the assets' codes, which a new listing changes.
            keys = {part: digest(key, timeline.panel.asset_names) for part, key in keys.items()}
        return keys | {FORECASTS: forecasts}

    def refit(self, timeline: Timeline, now: int, previous: Arrays, parts: Parts) -> Refit:
        fitted = self.fitted(timeline, now, previous, parts)
        fit, errors = fitted.fit, None
        if (method := self.uncertainty) is not None:
            errors = parts.get("errors", (method, fitted), lambda: method.estimate(fitted))
        months = timeline.blind_months(now, self.every)
        forecasts = [self._forecast(fitted, errors, month) for month in months]

        start, end = fitted.window.train.months[[0, -1]]
        summary = {"train_start": str(start), "train_end": str(end), **fit.summary()}
        summary |= {"dof": np.nan} if errors is None else {"dof": errors.dof, **errors.summary}
        first, yearly = self._duties(timeline, now)
        if first:
            loss = partial(self._validation_loss, timeline, now, fitted)
            summary["validation_loss"] = parts.get("loss", None, loss)
        ranked = yearly and months[0].n_rows
        return Refit(
            forecasts,
            {str(key): _plain(value) for key, value in summary.items()},
            importance(fit, months[0], forecasts[0].mean) if ranked else {},
            {name: list(map(float, curve)) for name, curve in fit.curves().items()},
            coefficient_table(fitted, errors, months[0], forecasts[0]),
            {name: np.asarray(array) for name, array in fit.state().items()},
        )

    def fitted(self, timeline: Timeline, now: int, previous: Arrays, parts: Parts) -> Fitted:
        """The fit made at `now`."""
        window = self._window(timeline, now, self.model.tuned, previous)
        fit = partial(self.residual.fit, self.model, window)
        return parts.get("fit", (self.model, self.residual, window), fit)

    def _duties(self, timeline: Timeline, now: int) -> tuple[bool, bool]:
        """Whether this refit is the run's first, and whether it is the first of its year."""
        elapsed = now - self.split.forecast_months(timeline.panel, self.horizon).start
        return elapsed == 0, elapsed % 12 < self.every

    def _window(self, timeline: Timeline, now: int, tuned: bool, previous: Arrays) -> Window:
        panel = timeline.as_of(now)
        return self.split.window(panel, now, tuned, timeline.seed(self.seed, now), previous)

    def _validation_loss(self, timeline: Timeline, now: int, fitted: Fitted) -> float:
        """Of the first window alone, since later validation months are earlier test months."""
        window = self._window(timeline, now, tuned=True, previous={})
        if not self.model.tuned:  # its fit has seen the validation months
            blind = replace(window, validation=window.validation.window(0, 0), history=None)
            fitted = self.residual.fit(self.model, blind)
        return float(self.model.validation_loss(fitted.fit, window.validation))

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
            # A mean of h months' returns has 1 / h of one month's covariance.
            risk = checked_covariance(fit.risk(month).scaled(self.horizon), month, self.model)
            exposures = fit.exposures(month).astype(np.float32, order="C")
        return Forecast(mean, error, risk, exposures, errors.bias_factors if errors else 0)


@dataclass(frozen=True)
class RiskForecaster(Refitter):
    """A risk model on its own schedule. Its forecasts hold only `risk`."""

    risk: Risk
    seed: int

    @property
    def every(self) -> int:
        return self.risk.refit_every

    @property
    def view(self) -> View:
        return View(tuple(getattr(self.risk, "columns", ())))

    def keys(self, timeline: Timeline, now: int, previous: Arrays) -> dict[str, str]:
        data = timeline.history_digest(0, now), timeline.blind_digest(now, self.every)
        return {FORECASTS: digest(library_digest(), data, self.risk, self.seed)}

    def refit(self, timeline: Timeline, now: int, previous: Arrays, parts: Parts) -> Refit:
        history = timeline.as_of(now).window(0, now)
        covariance = self.risk.fit(history, timeline.seed(self.seed, now))
        risks = [
            checked_covariance(covariance(month), month, self.risk) if month.n_rows else None
            for month in timeline.blind_months(now, self.every)
        ]
        return Refit([Forecast(np.zeros(0), risk=matrix) for matrix in risks])


def _plain(value: Any) -> Any:
    """A summary's entry as a Python number or as text."""
    value = value.item() if isinstance(value, np.generic) else value
    return value if type(value) in (type(None), bool, int, float) else str(value)
