"""Gathers a backtest, month by month, into its `Results`."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from premia.backtest.desk import Desk
from premia.backtest.refit import Refit
from premia.backtest.step import Step
from premia.core.arrays import MONTH, month_end
from premia.core.ledger import Ledger
from premia.core.panel import Panel
from premia.core.record import Record

T = TypeVar("T")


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
        self._refits: list[dict[str, Any]] = []
        self._ledger = Ledger(
            forecasts=["date", "asset", "forecast", "se", "realized", "fit_date"],
            importance=["fit_date", "predictor", "importance"],
            curves=["fit_date", "curve", "epoch", "value"],
        )

    def add_refit(self, month: np.datetime64, refit: Refit) -> None:
        dated, add = {"fit_date": month_end(month)[()]}, self._ledger.add
        self._refits.append(dated | refit.summary)
        if refit.importance:
            names, values = zip(*refit.importance.items(), strict=True)
            add("importance", **dated, predictor=names, importance=values)
        for name, curve in refit.curves.items():
            add("curves", **dated, curve=name, epoch=np.arange(len(curve)), value=curve)

    def add_month(self, step: Step) -> None:
        month, forecast, add = step.month, step.forecast, self._ledger.add
        if not month.n_rows:
            return
        date, fit_date = month_end(np.array([month.months[0], step.fit_date]))
        columns = {"asset": month.asset, "forecast": forecast.mean, "se": forecast.se}
        truth = {} if month.truth is None else {"truth": month.truth}
        add("forecasts", date=date, **columns, realized=month.realized, fit_date=fit_date, **truth)
        for name, diagnostic in self._diagnostics.items():
            if (values := diagnostic(step)) is not None:
                add(name, date=date, **values)

    def results(self, desk: Desk, notes: list[str], **about: Any) -> Results:
        panel, tables = self._panel, self._ledger.frames() | desk.tables()
        forecasts, weights, returns = (tables.pop(n) for n in ("forecasts", "weights", "returns"))
        forecasts["asset"] = pd.Index(panel.asset_names).take(forecasts["asset"].to_numpy(int))
        refits = pd.DataFrame(self._refits)
        for column in ("train_start", "train_end"):
            refits[column] = month_end(refits[column].to_numpy("datetime64[M]"))
        validation_loss = float(refits.pop("validation_loss").iloc[0])
        warnings = Counter(refit["warning"] for refit in self._refits if "warning" in refit)
        notes = [*desk.notes(), *notes]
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
            simulated=panel.truth is not None,
            validation_loss=validation_loss,
            notes=tuple(notes),
            predictors=(*panel.names, *panel.macro_names),
            **about,
        )


def _coverage(panel: Panel) -> pd.DataFrame:
    assert panel.realized is not None
    known = np.r_[0, (~np.isnan(panel.realized)).cumsum()][panel.offsets]
    counts = {"assets": np.diff(panel.offsets), "known_targets": np.diff(known)}
    return pd.DataFrame({"date": month_end(panel.months), **counts})
