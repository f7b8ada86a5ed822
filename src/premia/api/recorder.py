"""Gathers a backtest, month by month, into its `Results`."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from premia.api.results import COEFFICIENTS, Results
from premia.backtest.desk import Desk
from premia.backtest.refit import Refit
from premia.backtest.shelf import Snapshots
from premia.backtest.step import Step
from premia.core.arrays import MONTH, month_end
from premia.core.ledger import Ledger
from premia.core.panel import Panel
from premia.core.snapshot import Snapshot


class Recorder:
    """With `every_month` it keeps each month's covariances, and otherwise the last one's."""

    def __init__(self, panel: Panel, every_month: bool) -> None:
        from premia.evaluation.diagnostics import DIAGNOSTICS

        self._panel = panel
        self._diagnostics = DIAGNOSTICS
        self._snapshots = Snapshots() if every_month else None
        self._last: dict[pd.Timestamp, Snapshot] = {}
        self._ledger = Ledger(
            forecasts=["date", "asset", "forecast", "se", "realized", "fit_date"],
            importance=["fit_date", "predictor", "importance"],
            curves=["fit_date", "curve", "epoch", "value"],
            coefficients=COEFFICIENTS,
        )

    def add_month(self, step: Step) -> None:
        """One month's forecasts and diagnostics."""
        month, forecast, add = step.month, step.forecast, self._ledger.add
        if not month.n_rows:
            return
        date, fit_date = month_end(np.array([month.months[0], step.fit_date]))
        columns = {"asset": month.asset, "forecast": forecast.mean, "se": forecast.se}
        truth = {} if month.truth is None else {"truth": month.truth}
        add("forecasts", date=date, **columns, realized=month.realized, fit_date=fit_date, **truth)
        snapshot = Snapshot(pd.Timestamp(date), month.asset_names[month.asset], forecast)
        self._last = {snapshot.date: snapshot}
        if self._snapshots is not None:
            self._snapshots.add(snapshot)
        for name, diagnostic in self._diagnostics.items():
            if (values := diagnostic(step)) is not None:
                add(name, date=date, **values)

    def results(
        self, refits: Mapping[np.datetime64, Refit], desk: Desk, notes: list[str], **about: Any
    ) -> Results:
        """`about` holds the fields of `Results` that the months do not give."""
        summaries = [self._add_refit(month, refit) for month, refit in refits.items()]
        panel, tables = self._panel, self._ledger.frames() | desk.tables()
        forecasts, weights, returns = (tables.pop(n) for n in ("forecasts", "weights", "returns"))
        forecasts["asset"] = pd.Index(panel.asset_names).take(forecasts["asset"].to_numpy(int))
        accounts = pd.DataFrame(summaries)
        for column in ("train_start", "train_end"):
            accounts[column] = month_end(accounts[column].to_numpy("datetime64[M]"))
        validation_loss = float(accounts.pop("validation_loss").iloc[0])
        warnings = Counter(summary["warning"] for summary in summaries if "warning" in summary)
        notes = [*desk.notes(), *notes]
        notes += [f"In {n} of {len(refits)} refits: {warning}" for warning, n in warnings.items()]
        factors = pd.DataFrame(panel.factors, columns=list(panel.factor_names))
        factors.insert(0, "date", month_end(panel.months + MONTH))
        return Results(
            forecasts,
            weights,
            returns,
            factors,
            {"panel": _coverage(panel), "refits": accounts, **tables},
            panel.summary,
            simulated=panel.truth is not None,
            validation_loss=validation_loss,
            notes=tuple(notes),
            predictors=(*panel.names, *panel.macro_names),
            covariances=self._last if self._snapshots is None else self._snapshots,
            **about,
        )

    def _add_refit(self, month: np.datetime64, refit: Refit) -> dict[str, Any]:
        """Add its tables, and give its dated summary."""
        dated, add = {"fit_date": month_end(month)[()]}, self._ledger.add
        if refit.importance:
            names, values = zip(*refit.importance.items(), strict=True)
            add("importance", **dated, predictor=names, importance=values)
        for name, curve in refit.curves.items():
            add("curves", **dated, curve=name, epoch=np.arange(len(curve)), value=curve)
        if (slopes := refit.coefficients) is not None:
            se = np.nan if slopes.se is None else slopes.se
            add("coefficients", **dated, predictor=slopes.names, coefficient=slopes.values, se=se)
        return dated | refit.summary


def _coverage(panel: Panel) -> pd.DataFrame:
    assert panel.realized is not None
    known = np.r_[0, (~np.isnan(panel.realized)).cumsum()][panel.offsets]
    counts = {"assets": np.diff(panel.offsets), "known_targets": np.diff(known)}
    return pd.DataFrame({"date": month_end(panel.months), **counts})
