"""A model made of other models."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from pydantic import Field, PositiveInt

from premia.core.arrays import Arrays, Floats, Ints
from premia.core.component import Many, register
from premia.core.errors import FitError
from premia.core.model import Coefficients, Fit, Model, Summary, Window, mean_squared_error
from premia.core.panel import Panel

_RESAMPLES = 1_000


@dataclass(frozen=True)
class EnsembleFit(Fit):
    """The members' fits by label, and their weights, which sum to one."""

    members: dict[str, Fit]
    weights: Floats
    window: Window

    def predict(self, month: Panel) -> Floats:
        forecasts = [fit.predict(month) for fit in self.members.values()]
        mean: Floats = self.weights @ np.array(forecasts, np.float64)
        return mean

    def summary(self) -> Summary:
        summary: dict[str, float | str] = {}
        for (label, fit), weight in zip(self.members.items(), self.weights, strict=True):
            summary[f"{label}.weight"] = float(weight)
            for key, value in fit.summary().items():
                summary[key if key == "warning" else f"{label}.{key}"] = value
        return summary

    def curves(self) -> dict[str, list[float]]:
        fits = self.members.items()
        return {f"{label}.{k}": list(v) for label, fit in fits for k, v in fit.curves().items()}

    def state(self) -> Arrays:
        fits = self.members.items()
        return {f"{label}/{k}": v for label, fit in fits for k, v in fit.state().items()}

    def coefficients(self) -> Coefficients | None:
        """The weighted mean of the members', if all are linear."""
        slopes: dict[str, float] = {}
        for fit, weight in zip(self.members.values(), self.weights, strict=True):
            if (own := fit.coefficients() if callable(fit.coefficients) else None) is None:
                return None
            for name, value in zip(own.names, own.values, strict=True):
                slopes[name] = slopes.get(name, 0.0) + weight * value
        return Coefficients(tuple(slopes), np.array(list(slopes.values())))


@register("ensemble")
class Ensemble(Model):
    """A weighted mean of other models' forecasts, each fitted as it would be alone.

    Its errors are those of the mean itself, so the noise that members share is counted in full.
    """

    members: Many[Model] = Field(default=("lasso", "sieve"), min_length=1, validate_default=True)
    """Names or mappings, such as [ols,{name:lasso,l1:0.001}]."""
    weights: Literal["equal", "accuracy"] = "equal"
    """With accuracy, a member's weight is the chance that it was the best out of sample."""
    accuracy_months: PositiveInt = 36
    """How many of a window's last months, a third at most, judge members fitted before them."""

    @property
    def tuned(self) -> bool:  # type: ignore[override]
        """Whether any member is."""
        return any(member.tuned for member in self.members)

    def fit(self, window: Window) -> EnsembleFit:
        fits = {label: m.fit(_own(m, label, window)) for label, m in self._labelled().items()}
        equal = np.full(len(fits), 1 / len(fits))
        return EnsembleFit(fits, equal if self.weights == "equal" else self._merit(window), window)

    def refit(self, fit: Fit, window: Window, months: Ints) -> EnsembleFit:
        """Every member learns from the same resample, which keeps the noise that they share."""
        assert isinstance(fit, EnsembleFit)
        later = np.arange(window.train.n_months, _whole(window).n_months)
        later = np.sort(np.random.default_rng(window.seed).choice(later, len(later)))
        fits = {}
        for label, member in self._labelled().items():
            drawn = months if member.tuned else np.r_[months, later]
            fits[label] = member.refit(fit.members[label], _own(member, label, window), drawn)
        return replace(fit, members=fits)

    def validation_loss(self, fit: Fit, validation: Panel) -> float:
        """Members that learned from the validation months are fitted again without them."""
        assert isinstance(fit, EnsembleFit)
        early = Window(fit.window.train, validation.window(0, 0), fit.window.seed)
        untuned = {k: m for k, m in self._labelled().items() if self.tuned and not m.tuned}
        fits = fit.members | {label: member.fit(early) for label, member in untuned.items()}
        return mean_squared_error(replace(fit, members=fits), validation)

    def _labelled(self) -> dict[str, Model]:
        seen, labelled = Counter[str](), {}
        for member in self.members:
            seen[member.name] += 1
            suffix = f"_{seen[member.name]}" if seen[member.name] > 1 else ""
            labelled[member.name + suffix] = member
        return labelled

    def _merit(self, window: Window) -> Floats:
        """The share of resampled test months in which each member has the least squared error.

        Weights inverse to the errors would be all but equal, since returns are nearly all noise.
        """
        whole, gap = _whole(window), window.horizon - 1
        test_start = whole.n_months - min(self.accuracy_months, whole.n_months // 3)
        past, test = whole.window(0, max(test_start - gap, 0)), whole.window(test_start, None)
        boundary = past.n_months - min(window.validation.n_months, past.n_months // 3)
        train = past.window(0, max(boundary - gap * self.tuned, 0))
        months = [month for month in test.each_month() if not np.isnan(month.target).all()]
        if not months or np.isnan(train.target).all():
            raise FitError("model.weights=accuracy needs more months: raise split.train.")
        earlier = Window(train, past.window(boundary, None), window.seed, history=past)
        fits = [member.fit(_own(member, "", earlier)) for member in self.members]
        losses = np.array([[mean_squared_error(fit, month) for fit in fits] for month in months])
        rng = np.random.default_rng(window.seed)
        blocks = np.arange(len(months)) // window.horizon  # overlapping targets stay together
        resampled = rng.exponential(size=(_RESAMPLES, blocks[-1] + 1))[:, blocks] @ losses
        best = resampled <= resampled.min(axis=1, keepdims=True)
        shares: Floats = (best / best.sum(axis=1, keepdims=True)).mean(axis=0)
        return shares


def _own(member: Model, label: str, window: Window) -> Window:
    """The window that `member` would get alone."""
    prefix = f"{label}/"
    state = {k.removeprefix(prefix): v for k, v in window.previous.items() if k.startswith(prefix)}
    if member.tuned:
        return replace(window, previous=state)
    return replace(
        window, train=_whole(window), validation=window.train.window(0, 0), previous=state
    )


def _whole(window: Window) -> Panel:
    """Training and validation months together, with the targets that a residual left in `train`."""
    history, train = window.history, window.train
    if history is None or not window.validation.n_months:
        return train
    if np.shares_memory(history.target[:1], train.target[:1]):
        return history
    return replace(history, target=np.r_[train.target, history.target[train.n_rows :]])
