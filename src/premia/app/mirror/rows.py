"""A job's events as rows of W&B's history. They hold numbers only, and none about one asset."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping
from itertools import zip_longest
from numbers import Real
from typing import Any

import pandas as pd

from premia.core.events import Event

YEAR, EPOCH, FIT_YEAR = "monthly/year", "training/epochs", "refits/year"
AXES = {"monthly/*": YEAR, "training/*": EPOCH, "refits/*": FIT_YEAR}  # keys -> their x axis
CURVES = ("train_loss", "validation_loss")  # any other is a module's own

Row = dict[str, Any]


class History:
    """Keeps the running sums that the rows need."""

    def __init__(self) -> None:
        self._sums: defaultdict[str, float] = defaultdict(float)
        self._epochs: Counter[str] = Counter()  # by refit, as several may train at once
        self._epochs_in_all = 0

    def rows(self, event: Event) -> list[Row]:
        """What to log for an event; nothing for a kind that is not known here."""
        handlers = {"epoch": self._epoch, "refit": self._refit, "month": self._month}
        handler = handlers.get(event.kind)
        return [_numbers(row) for row in handler(event.values)] if handler else []

    def _epoch(self, values: Mapping[str, Any]) -> list[Row]:
        """A refit's own curves: its candidates and seeds end to end."""
        if "fit_date" not in values:  # of a study's many fits, which are no refits
            return []
        refit = f"{pd.Timestamp(values['fit_date']):%Y-%m}"
        self._epochs[refit] += 1
        metrics = values["metrics"].items()
        named = {name if name in CURVES else f"own/{name}": value for name, value in metrics}
        return [_under(f"training/{refit}", named) | {EPOCH: self._epochs[refit]}]

    def _refit(self, values: Mapping[str, Any]) -> list[Row]:
        """What it chose, and the chosen candidate's curves, after those of the earlier refits."""
        curves, rows = values["curves"], []
        for point in zip_longest(*curves.values()):
            self._epochs_in_all += 1
            named = dict(zip(curves, point, strict=True))
            rows.append(_under("training", named) | {EPOCH: self._epochs_in_all})
        chosen = _under("refits", values["summary"]) | {FIT_YEAR: _year(values["fit_date"])}
        return [*rows, chosen | {"progress/refits": values["done"] / values["total"]}]

    def _month(self, values: Mapping[str, Any]) -> list[Row]:
        """The forecasts' means when made, and each portfolio's returns when earned."""
        means = {name: values[name] for name in ("mean_forecast", "mean_se")}
        made = _under("monthly", means) | {YEAR: _year(values["date"])}
        made["progress/months"] = values["done"] / values["total"]
        earned: Row = {}
        for portfolio, outcome in values["portfolios"].items():
            if not math.isnan(outcome["ret"]):
                earned |= self._earned(f"monthly/{portfolio}", outcome)
        return [made, earned | {YEAR: _year(values["date"], later=1)}] if earned else [made]

    def _earned(self, prefix: str, outcome: Mapping[str, float]) -> Row:
        row = _under(prefix, outcome)
        sums = {"ret": "cumulative", "net": "cumulative_net", "forecast": "cumulative_forecast"}
        for name in sums.keys() & outcome.keys():
            key = f"{prefix}/{sums[name]}"
            self._sums[key] += outcome[name]
            row[key] = self._sums[key]
        return row


def _under(prefix: str, values: Mapping[str, Any]) -> Row:
    return {f"{prefix}/{name}": value for name, value in values.items()}


def _numbers(row: Row) -> Row:
    """Text is left out: it may quote the data."""
    return {
        key: float(value)
        for key, value in row.items()
        if isinstance(value, Real) and math.isfinite(value)
    }


def _year(date: Any, later: int = 0) -> float:
    month: pd.Timestamp = pd.Timestamp(date)
    return month.year + (month.month + later) / 12
