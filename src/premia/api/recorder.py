"""Gathers a backtest, month by month, into its `Results`."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from premia.backtest.accounting import Trade, Trading
from premia.backtest.refit import Refit
from premia.backtest.step import Step
from premia.core.arrays import MONTH, month_end
from premia.core.panel import Panel
from premia.core.record import Record

T = TypeVar("T")
# These tables exist even where a run gives them no rows.
_COLUMNS = {
    "forecasts": ["date", "asset", "forecast", "se", "realized", "fit_date"],
    "returns": ["date", "portfolio", "ret", "turnover", "net"],
    "importance": ["fit_date", "predictor", "importance"],
    "curves": ["fit_date", "curve", "epoch", "value"],
}


@dataclass(frozen=True, kw_only=True, repr=False)
class Results(Record):
    """A finished run: the tables of `Record`, its metrics and its report."""

    fingerprint: str  # of the prepared panel
    timings: dict[str, float]  # seconds, by stage

    @cached_property
    def metrics(self) -> dict[str, float]:
        from premia.evaluation.metrics import metrics

        return metrics(self)

    def report(self, folder: str | Path) -> Path:
        """Write `report.html`, with `tables/` and `figures/` beside it."""
        from premia.report.run import write_report

        write_report(self, Path(folder))
        return Path(folder) / "report.html"

    def __repr__(self) -> str:
        from premia.evaluation.metrics import headline

        table = headline(self)
        text = pd.DataFrame(table.rows(), columns=table.header).to_string(index=False)
        return "\n".join([f"{'SIMULATED. ' * self.simulated}{table.title}", text, *self.notes])


class Stopwatch:
    def __init__(self) -> None:
        self.seconds: defaultdict[str, float] = defaultdict(float)

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.seconds[name] += time.perf_counter() - start

    def each(self, name: str, items: Iterator[T]) -> Iterator[T]:
        """`items`, with the time spent making them put down to `name`."""
        while True:
            with self.stage(name):
                item = next(items, None)
            if item is None:
                return
            yield item


class Recorder:
    def __init__(self, panel: Panel) -> None:
        from premia.evaluation.diagnostics import DIAGNOSTICS

        self._panel = panel
        self._diagnostics = DIAGNOSTICS
        self._chunks: defaultdict[str, list[Mapping[str, Any]]] = defaultdict(list)
        self._refits: list[dict[str, Any]] = []

    def add_refit(self, month: np.datetime64, refit: Refit) -> None:
        dated = {"fit_date": month_end(month)[()]}
        self._refits.append(dated | refit.summary)
        if refit.importance:
            names, values = zip(*refit.importance.items(), strict=True)
            self._chunks["importance"].append(dated | {"predictor": names, "importance": values})
        for name, curve in refit.curves.items():
            epochs = np.arange(len(curve))
            self._chunks["curves"].append(dated | {"curve": name, "epoch": epochs, "value": curve})

    def add_month(self, step: Step, trades: dict[str, Trade]) -> None:
        month, forecast, add = step.month, step.forecast, self._add
        date, earned = month_end(month.months[0] + MONTH * np.arange(2))
        for name, trade in trades.items():
            held = np.flatnonzero(trade.weights != 0)
            add(
                "weights", date, portfolio=name, asset=month.asset[held], weight=trade.weights[held]
            )
            add("portfolios", date, portfolio=name, **_describe(step, trade))
            if not np.isnan(trade.ret):
                outcome = {"ret": trade.ret, "turnover": trade.turnover, "net": trade.net}
                add("returns", earned, portfolio=name, **outcome)
        if not month.n_rows:
            return
        columns = {"asset": month.asset, "forecast": forecast.mean, "se": forecast.se}
        truth = {} if month.truth is None else {"truth": month.truth}
        fit_date = month_end(step.fit_date)
        add("forecasts", date, **columns, realized=month.realized, fit_date=fit_date, **truth)
        for name, diagnostic in self._diagnostics.items():
            if (values := diagnostic(step)) is not None:
                self._chunks[name].append({"date": date, **values})

    def results(
        self,
        choices: dict[str, str],
        seed: int,
        trading: Trading,
        notes: list[str],
        fingerprint: str,
        clock: Stopwatch,
    ) -> Results:
        panel = self._panel
        tables = {name: pd.DataFrame(columns=columns) for name, columns in _COLUMNS.items()}
        tables |= {name: _concatenated(chunks) for name, chunks in self._chunks.items()}
        forecasts, weights, returns = (tables.pop(n) for n in ("forecasts", "weights", "returns"))
        for frame in (forecasts, weights):
            frame["asset"] = pd.Index(panel.asset_names).take(frame["asset"].to_numpy(int))
        refits = pd.DataFrame(self._refits)
        for column in ("train_start", "train_end"):
            refits[column] = month_end(refits[column].to_numpy("datetime64[M]"))
        validation_loss = float(refits.pop("validation_loss").iloc[0])
        warnings = Counter(refit["warning"] for refit in self._refits if "warning" in refit)
        notes += [f"In {n} of {len(refits)} refits: {warning}" for warning, n in warnings.items()]
        factors = pd.DataFrame(panel.factors, columns=list(panel.factor_names))
        factors.insert(0, "date", month_end(panel.months + MONTH))
        return Results(
            forecasts,
            weights,
            returns,
            factors,
            {"panel": _coverage(panel), "refits": refits, **tables},
            panel.summary,
            choices,
            panel.truth is not None,
            seed,
            trading.cost,
            validation_loss,
            tuple(notes),
            fingerprint=fingerprint,
            timings=dict(clock.seconds),
        )

    def _add(self, table: str, date: np.datetime64, **columns: Any) -> None:
        self._chunks[table].append({"date": date, **columns})


def _describe(step: Step, trade: Trade) -> dict[str, Any]:
    weights, forecast = trade.weights, step.forecast
    assert step.month.realized is not None
    vanished = np.abs(weights[np.isnan(step.month.realized)]).sum()
    return {
        "long": np.count_nonzero(weights > 0),
        "short": np.count_nonzero(weights < 0),
        "forecast": weights @ forecast.mean,
        "se": np.nan if forecast.error is None else forecast.error.quad(weights) ** 0.5,
        "volatility": np.nan if forecast.risk is None else forecast.risk.quad(weights) ** 0.5,
        "vanished": np.nan if np.isnan(trade.ret) else vanished,
        "setting": trade.setting,
    }


def _concatenated(chunks: list[Mapping[str, Any]]) -> pd.DataFrame:
    """One frame from chunks of columns, each scalar repeated to the length of its chunk."""
    lengths = [
        next((len(v) for v in chunk.values() if not np.isscalar(v) and np.ndim(v)), 1)
        for chunk in chunks
    ]
    columns: dict[str, Any] = {}
    for key in dict.fromkeys(key for chunk in chunks for key in chunk):
        values = [chunk.get(key, np.nan) for chunk in chunks]
        if all(np.isscalar(value) for value in values):
            columns[key] = pd.Index(np.array(values)).repeat(lengths)
        else:
            parts = zip(values, lengths, strict=True)
            columns[key] = np.concatenate([np.broadcast_to(v, length) for v, length in parts])
    return pd.DataFrame(columns, copy=False)


def _coverage(panel: Panel) -> pd.DataFrame:
    assert panel.realized is not None
    known = np.r_[0, (~np.isnan(panel.realized)).cumsum()][panel.offsets]
    counts = {"assets": np.diff(panel.offsets), "known_targets": np.diff(known)}
    return pd.DataFrame({"date": month_end(panel.months), **counts})
