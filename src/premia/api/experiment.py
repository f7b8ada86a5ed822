"""A run's components, checked against each other before any data is read."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
from pydantic import ConfigDict, Field, NonNegativeInt

from premia.api.catalog import Spec, build, default, linked, load_builtins
from premia.api.nodes import plain
from premia.api.panels import prepared_panel
from premia.api.recorder import Recorder
from premia.api.results import Kept, Results
from premia.backtest.accounting import Trading
from premia.backtest.costs import Costs
from premia.backtest.desk import Desk
from premia.backtest.executor import Executor
from premia.backtest.loop import Stopwatch, Walk
from premia.backtest.refit import Forecaster, RiskForecaster
from premia.backtest.threads import pinned
from premia.backtest.windows import Split
from premia.core.component import REGISTRY, TARGET, Component, Settings
from premia.core.errors import ConfigError
from premia.core.estimation import Residual, Risk, Uncertainty
from premia.core.events import muted
from premia.core.factors import named_columns
from premia.core.fingerprint import digest
from premia.core.model import Capability, Model
from premia.core.panel import DataSummary, Panel
from premia.core.services import Cache, Progress, no_progress
from premia.core.source import Source
from premia.core.strategy import Strategy
from premia.core.validation import suggestion, validated
from premia.data.features import Features
from premia.data.signals import DERIVED
from premia.data.universe import Universe
from premia.strategies.sorting import Sorts
from premia.strategies.sorts import SignalHL

Strategies = Spec | Sequence[Spec] | Mapping[str, Spec]
"""One strategy, a list, or a mapping from portfolio names."""


_PLUMBING = ("executor", "workers")  # they change where a run goes, never what it finds
LONGEST_HORIZON = 120


class _Values(Settings):
    """A run's top-level values, whose defaults and meanings stand in conf/config.yaml."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    seed: NonNegativeInt
    horizon: int = Field(ge=1, le=LONGEST_HORIZON)
    name: str | None
    signal: str | None
    threads: int = Field(ge=1, le=1024)
    workers: int | None = Field(ge=1, le=1024)
    covariances: Kept


@dataclass(frozen=True)
class Experiment:
    """One run's components and settings. `from_config` builds it from names and plain values.

    `api.run` builds and runs one in a single call. Hold one to look at its `panel`, or to vary
    a part of it with `dataclasses.replace`.

    Examples
    --------
    >>> from premia import api
    >>> config = {"data": "small_market", "model": "ols", "strategy": "hl", "workers": 1}
    >>> experiment = api.Experiment.from_config(config)
    >>> ridge = replace(experiment, model=api.build("model", "ridge"))
    >>> results = ridge.run()
    >>> results.choices["model"], sorted(set(results.returns["portfolio"]))
    ('ridge', ['hl_ew', 'hl_vw'])
    """

    data: Source | Panel
    """A source, or a raw panel such as `panel_from_frame` gives."""
    features: Features
    """How each month's characteristics are transformed."""
    universe: Universe
    """Which assets each month holds."""
    split: Split
    """The training, validation and test months of each refit."""
    model: Model
    """Estimates the premiums."""
    uncertainty: Uncertainty
    """Gives their standard errors."""
    residual: Residual
    """What the fit assumes of returns around their premiums."""
    risk: Risk
    """Gives the covariance of next month's returns."""
    strategy: dict[str, Strategy]
    """What is traded, by the portfolio's name."""
    sorts: Sorts
    """The groups and breakpoints that all sorts share."""
    trading: Trading
    """When trades are made, and from what holdings."""
    costs: Costs
    """What each asset costs to trade."""
    executor: Executor
    """Where the refits run."""
    seed: int
    """Of simulated data and of every random fit."""
    horizon: int
    """The model learns the mean monthly return over this many months."""
    name: str | None
    """The run's label in comparisons and trackers."""
    signal: str | None
    """A characteristic to test, by a second run without it."""
    threads: int
    """For each refit's linear algebra."""
    workers: int | None
    """How many refits run at once; None for as many as the cores and memory allow."""
    covariances: Kept
    """Which months' covariances a run folder keeps: "last" or "all"."""

    @classmethod
    def from_config(cls, config: Mapping[str, Any]) -> Self:
        """From plain settings; a key that is absent or None takes its default."""
        load_builtins()
        given = {key: value for key, value in config.items() if value is not None}
        keys = [*(field.name for field in fields(cls)), "trainer"]
        if unknown := sorted(given.keys() - keys):
            raise ConfigError(f"There is no setting {unknown[0]}. {suggestion(unknown[0], keys)}")
        values = {key: given.get(key, default(key)) for key in _Values.model_fields}
        # Settings without a name, such as features={"winsorize": 0.01}, are the default option's.
        for group in given.keys() & REGISTRY.keys() - {"split", "strategy"}:
            given[group] = merged({"name": default(group)}, given[group])
        data = given.get("data")
        model = build("model", given.get("model"))
        usual = (*default("strategy"), *model.extra_strategies)
        parts = {
            "data": data if isinstance(data, Panel) else build("data", data),
            "model": model,
            "split": build("split", merged(model.default_split, given.get("split", {}))),
            "strategy": _strategies(given.get("strategy", usual)),
            **dict(validated(_Values, values, "")),
        }
        # Every other key is a group or a section.
        parts = linked(parts | {k: build(k, given.get(k)) for k in keys if k not in parts})
        if signal := parts["signal"]:
            parts["strategy"] = parts["strategy"] | {"signal_hl": SignalHL(signal=signal)}
        del parts["trainer"]  # the networks hold it now
        return cls(**parts)

    def __post_init__(self) -> None:
        if self.signal == "":
            raise ConfigError("Name the column to test: signal=COLUMN.")
        for part in (self.uncertainty, self.residual):
            if not part.accepts(self.model):
                raise ConfigError(_mismatch(part, self.model))
        refused = ", ".join(self._strategies_without_errors())
        if refused and not set(default("strategy")) <= self.strategy.keys():
            raise ConfigError(
                f"strategy={refused} needs standard errors, and "
                f"uncertainty={self.uncertainty.name} gives none. Use uncertainty=auto."
            )

    def run(
        self, cache: Cache | None = None, progress: Progress = no_progress, every_month: bool = True
    ) -> Results:
        """Forecast and trade every test month.

        Without `every_month`, the results hold only the covariances that a run folder would.
        """
        with pinned(self.threads):
            clock = Stopwatch()
            progress("Reading the data", 0, 1)
            with clock.stage("data"):
                panel = self.panel(cache)
                # A model on monthly moments is quick, and seldom gets a worker.
                if self.workers != 1 and Capability.MOMENTS not in self.model.offers:
                    panel = self.executor.placed(panel)
            progress("Reading the data", 1, 1)
            if self.signal is None:
                return self.backtest(panel, cache, progress, every_month, clock)
            (column,) = named_columns(panel, (self.signal,), "signal")
            results = self.backtest(panel, cache, progress, every_month, clock)
            with clock.stage("without the signal"), muted():
                without = self.backtest(_without(panel, column), cache, progress, False)
            return _with_signal_test(results, without, panel, column, clock)

    def backtest(
        self,
        panel: Panel,
        cache: Cache | None = None,
        progress: Progress = no_progress,
        every_month: bool = True,
        clock: Stopwatch | None = None,
    ) -> Results:
        """`run`, on a panel that is prepared already."""
        clock, risk = clock or Stopwatch(), self._risk_model()
        method = self.uncertainty.resolve(self.model)
        model = Forecaster(self.model, method, self.residual, self.split, self.seed, self.horizon)
        risks = None if risk is None else RiskForecaster(risk, self.seed)
        walk = Walk(panel, model, risks, cache, self.threads, clock)
        left_out = self._strategies_without_errors()
        strategies = {name: rule for name, rule in self.strategy.items() if name not in left_out}
        desk = Desk(panel, walk.months, strategies, self.sorts, self.trading, self.costs, risk)
        recorder = Recorder(panel, every_month or self.covariances == "all")
        with pinned(self.threads), closing(walk.steps(desk, self.executor, self.workers)) as steps:
            for done, step in enumerate(steps, 1):
                with clock.stage("diagnostics"):
                    recorder.add_month(step)
                progress("Forecasting", done, len(walk.months))

        notes = [f"Left out for want of standard errors: {', '.join(left_out)}."] * bool(left_out)
        return recorder.results(
            walk.refits,
            desk,
            notes + walk.track_record.notes(),
            choices=self._choices(),
            seed=self.seed,
            cost=self.trading.cost,
            name=self.name,
            config=self.config(),
            fingerprint=digest(replace(panel, summary=DataSummary(), columns={})),
            timings=dict(clock.seconds),
            fits=walk.fits,
            provenance=self.provenance(),
        )

    def panel(self, cache: Cache | None = None) -> Panel:
        """The data as the models see it: read, vetted, screened and transformed."""

        def prepared(features: Features) -> Panel:
            return prepared_panel(
                self.data, features, self.universe, self.seed, cache, self.columns
            )

        panel = prepared(self.features)
        if self.signal and self.features.price_signals is None:
            # A price signal, or a file's only characteristic, is tested beside the price signals.
            lacking = self.signal.lower() in {*DERIVED} - {name.lower() for name in panel.names}
            if lacking or len(panel.names) == 1:
                panel = prepared(self.features.model_copy(update={"price_signals": True}))
        return panel.read_only()

    @property
    def columns(self) -> tuple[str, ...]:
        """The raw columns that the strategies, the costs and the risk model read."""
        readers = (*self.strategy.values(), self.costs, self._risk_model())
        return tuple(sorted({name for part in readers for name in getattr(part, "columns", ())}))

    def config(self) -> dict[str, Any]:
        """Every setting that the results depend on, as plain values."""
        parts = {key: part for key, part in vars(self).items() if key not in _PLUMBING}
        if isinstance(self.data, Panel):
            parts["data"] = {"name": "frame"}
        settings: dict[str, Any] = plain(parts)
        return settings

    def provenance(self) -> dict[str, dict[str, str]]:
        """The checksum of each of the `inputs` by its path, and of the `plugins` by module."""
        from premia.store import provenance

        parts = [part for part in vars(self).values() if not isinstance(part, Panel)]
        return {"inputs": provenance.inputs(parts), "plugins": provenance.plugins(parts)}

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


def _without(panel: Panel, column: int) -> Panel:
    names = panel.names[:column] + panel.names[column + 1 :]
    return replace(panel, x=np.delete(panel.x, column, axis=1), names=names).read_only()


def _with_signal_test(
    results: Results, without: Results, panel: Panel, column: int, clock: Stopwatch
) -> Results:
    from premia.evaluation.signal_series import signal_diagnostics

    diagnostics = results.diagnostics | signal_diagnostics(panel, column, results, without)
    return replace(results, diagnostics=diagnostics, timings=dict(clock.seconds))


def merged(base: Any, spec: Any) -> Any:
    """`spec` in the place of `base`; but a mapping that names no option changes only its keys."""
    nameless = isinstance(spec, Mapping) and not {"name", TARGET} & spec.keys()
    return {**base, **spec} if nameless and isinstance(base, Mapping) else spec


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
