"""A run's components, checked against each other before any data is read."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np

from premia.api.catalog import Spec, build, default, linked
from premia.api.nodes import plain
from premia.api.panels import prepared_panel
from premia.api.recorder import Recorder, Results, Stopwatch
from premia.backtest.accounting import Trading
from premia.backtest.book import Trade
from premia.backtest.costs import Costs
from premia.backtest.desk import Desk
from premia.backtest.engine import Forecaster, RefitCache, walk_risk
from premia.backtest.step import Step
from premia.backtest.windows import Split
from premia.core.arrays import month_end
from premia.core.component import REGISTRY, Component
from premia.core.errors import ConfigError
from premia.core.events import emit
from premia.core.fingerprint import digest
from premia.core.forecast import Forecast
from premia.core.model import Model, Residual, Risk, Uncertainty
from premia.core.panel import Panel
from premia.core.services import Cache, Progress, no_progress
from premia.core.source import Source
from premia.core.strategy import Strategy
from premia.core.validation import suggestion
from premia.data.features import Features
from premia.data.universe import Universe
from premia.strategies.sorting import Sorts

Strategies = Spec | Sequence[Spec] | Mapping[str, Spec]
"""One strategy, a list, or a mapping from portfolio names."""


@dataclass(frozen=True)
class Experiment:
    """One run's components and settings. `from_config` builds it from names and plain values."""

    data: Source | Panel
    features: Features
    universe: Universe
    split: Split
    model: Model
    uncertainty: Uncertainty
    residual: Residual
    risk: Risk
    strategy: dict[str, Strategy]
    sorts: Sorts
    trading: Trading
    costs: Costs
    seed: int

    @classmethod
    def from_config(cls, config: Mapping[str, Any]) -> Self:
        """From plain settings; a key that is absent or None takes its default."""
        given = {key: value for key, value in config.items() if value is not None}
        keys = [*(field.name for field in fields(cls)), "trainer"]
        if unknown := sorted(given.keys() - keys):
            raise ConfigError(f"There is no setting {unknown[0]}. {suggestion(unknown[0], keys)}")
        seed, data = given.get("seed", default("seed")), given.get("data")
        if not isinstance(seed, int | np.integer) or seed < 0:
            raise ConfigError(f"seed must be a whole number, zero or more (got {seed!r}).")
        model = build("model", given.get("model"))
        usual = (*default("strategy"), *model.extra_strategies)
        parts = {
            "data": data if isinstance(data, Panel) else build("data", data),
            "model": model,
            "split": build(
                "split", _with_default_name(given.get("split", {}), model.default_split)
            ),
            "strategy": _strategies(given.get("strategy", usual)),
            "seed": int(seed),
        }
        # Every other key is a group or a section.
        parts = linked(parts | {k: build(k, given.get(k)) for k in keys if k not in parts})
        del parts["trainer"]  # the networks hold it now
        return cls(**parts)

    def __post_init__(self) -> None:
        for part in (self.uncertainty, self.residual):
            if not part.accepts(self.model):
                raise ConfigError(_mismatch(part, self.model))
        refused = ", ".join(self._strategies_without_errors())
        if refused and not set(default("strategy")) <= self.strategy.keys():
            raise ConfigError(
                f"strategy={refused} needs standard errors, and "
                f"uncertainty={self.uncertainty.name} gives none. Use uncertainty=auto."
            )

    def run(self, cache: Cache | None = None, progress: Progress = no_progress) -> Results:
        clock = Stopwatch()
        progress("Reading the data", 0, 1)
        with clock.stage("data"):
            panel = self.panel(cache)
            fingerprint = digest(replace(panel, summary=type(panel.summary)()))
        progress("Reading the data", 1, 1)

        left_out = self._strategies_without_errors()
        strategies = {name: rule for name, rule in self.strategy.items() if name not in left_out}
        recorder, months = Recorder(panel), self.split.forecast_months(panel)
        risk = self._risk_model()
        desk = Desk(panel, months, strategies, self.sorts, self.trading, self.costs, risk)
        steps = self._forecasts(panel, RefitCache(cache, fingerprint), recorder)
        for now, (fit_month, forecast) in zip(months, clock.each("forecasts", steps), strict=True):
            month = panel.month(now)
            with clock.stage("portfolios"):
                forecast = desk.reviewed(now, forecast)
                trades = desk.trade(now, forecast)
            with clock.stage("diagnostics"):
                weights = {name: trade.weights for name, trade in trades.items()}
                returns = desk.returns(now)
                step = Step(month, panel.window(0, now), forecast, fit_month, weights, returns)
                recorder.add_month(step)
            done = {"done": now + 1 - months.start, "total": len(months)}
            _announce(month, forecast, trades, done)
            progress("Forecasting", *done.values())

        notes = [f"Left out for want of standard errors: {', '.join(left_out)}."] * bool(left_out)
        return recorder.results(
            desk,
            notes,
            choices=self._choices(),
            seed=self.seed,
            cost=self.trading.cost,
            config=self.config(),
            fingerprint=fingerprint,
            timings=dict(clock.seconds),
        )

    def panel(self, cache: Cache | None = None) -> Panel:
        """The data as the models see it: read, vetted, screened and transformed."""
        settings = (self.features, self.universe, self.seed)
        return prepared_panel(self.data, *settings, cache, keep=self.columns).read_only()

    @property
    def columns(self) -> tuple[str, ...]:
        """The raw columns that the strategies, the costs and the risk model read."""
        readers = (*self.strategy.values(), self.costs, self._risk_model())
        return tuple(sorted({name for part in readers for name in getattr(part, "columns", ())}))

    def config(self) -> dict[str, Any]:
        """Every setting, as plain values."""
        parts = {field.name: getattr(self, field.name) for field in fields(self)}
        settings: dict[str, Any] = plain(
            parts | {"data": {"name": "frame"}} if isinstance(self.data, Panel) else parts
        )
        return settings

    def _forecasts(
        self, panel: Panel, cache: RefitCache, recorder: Recorder
    ) -> Iterator[tuple[np.datetime64, Forecast]]:
        """Each month's forecast, with the month of its fit."""
        uncertainty, risk = self.uncertainty.resolve(self.model), self._risk_model()
        forecaster = Forecaster(self.model, uncertainty, self.residual, self.split, self.seed)
        months = self.split.forecast_months(panel)
        risks = None if risk is None else walk_risk(risk, panel, months, self.seed, cache)
        total = len(months[:: self.split.refit_every])
        for done, (now, refit) in enumerate(forecaster.walk(panel, cache), 1):
            told = {"summary": refit.summary, "curves": refit.curves, "done": done, "total": total}
            emit("refit", fit_date=str(month_end(panel.months[now]))[:10], **told)
            recorder.add_refit(panel.months[now], refit)
            for forecast in refit.forecasts:
                if risks is not None:
                    forecast = forecast.with_risk(next(risks))
                yield panel.months[now], forecast

    def _risk_model(self) -> Risk | None:
        """`auto` costs nothing unless a strategy asks for risk."""
        needed = any(strategy.needs_risk for strategy in self.strategy.values())
        return self.risk.resolve(self.model) if needed or self.risk.name != "auto" else None

    def _strategies_without_errors(self) -> list[str]:
        if self.uncertainty.resolve(self.model) is not None:
            return []
        return [name for name, strategy in self.strategy.items() if strategy.needs_error]

    def _choices(self) -> dict[str, str]:
        uncertainty = self.uncertainty.resolve(self.model) or self.uncertainty
        parts = (self.features, self.split, self.model, uncertainty, self.residual, self.costs)
        choices = {"data": self.data.name if isinstance(self.data, Source) else "frame"}
        choices |= {part.group: part.name for part in parts}
        if (risk := self._risk_model()) is not None:
            choices["risk"] = risk.name
        return choices


def _announce(
    month: Panel, forecast: Forecast, trades: dict[str, Trade], count: dict[str, int]
) -> None:
    outcomes = {
        name: {"ret": trade.ret, "net": trade.net, "turnover": trade.turnover}
        for name, trade in trades.items()
    }
    means = {"mean_forecast": forecast.mean, "mean_se": forecast.se}
    averages = {k: float(v.mean()) if len(v) else np.nan for k, v in means.items()}
    date = str(month_end(month.months[0]))[:10]
    emit("month", date=date, portfolios=outcomes, **averages, **count)


def _with_default_name(split: Spec, default: dict[str, Any]) -> Spec:
    """`split={"train": 60}` changes the model's default split."""
    return default | dict(split) if isinstance(split, Mapping) and "name" not in split else split


def _strategies(specs: Strategies) -> dict[str, Strategy]:
    if isinstance(specs, Mapping) and not isinstance(specs.get("name"), str):
        strategies = {str(name): build("strategy", spec) for name, spec in specs.items()}
    else:
        listed: Sequence[Any] = specs if isinstance(specs, list | tuple) else [specs]
        strategies = {rule.name: rule for rule in (build("strategy", spec) for spec in listed)}
        if len(strategies) < len(listed):
            raise ConfigError("A strategy is listed twice. Name each: {name: strategy, ...}.")
    if not strategies:
        raise ConfigError("Choose at least one strategy, such as strategy=hl.")
    return strategies


def _mismatch(part: Uncertainty | Residual, model: Model) -> str:
    def with_defaults(group: str) -> dict[str, Any]:
        options: dict[str, type[Component]] = REGISTRY[group]
        return {name: options[name].model_construct() for name in sorted(options)}

    parts = [name for name, other in with_defaults(part.group).items() if other.accepts(model)]
    models = [name for name, other in with_defaults("model").items() if part.accepts(other)]
    return (
        f"{part.group}={part.name} cannot work with model={model.name}.\n"
        f"model={model.name} works with {part.group}={', '.join(parts)}.\n"
        f"{part.group}={part.name} works with model={', '.join(models) or '(none as it comes)'}."
    )
