"""When models are refitted, and on which months."""

import re
from typing import Annotated, Any, ClassVar, NamedTuple

import numpy as np
from pydantic import BeforeValidator, Field, PositiveInt

from premia.core.arrays import Arrays
from premia.core.component import Component, register
from premia.core.errors import DataError
from premia.core.model import Window
from premia.core.panel import Panel

_FEWEST_TRAINING_MONTHS = 12  # before `test_start`
_MONTH = re.compile(r"(\d{4})(?:[-/]?(0[1-9]|1[0-2])(?:[-/]?[0-3]\d(?:[ T].*)?)?)?")


def _month(date: Any) -> str:
    if not (match := _MONTH.fullmatch(str(date).strip())):
        raise ValueError(f"give a year, a month or a date, such as 1987-01 (got {date!r})")
    return f"{match[1]}-{match[2] or '01'}"


class RefitMonths(NamedTuple):
    """A refit's months, as positions in the panel. Each end is the month after the last."""

    start: int
    training_end: int
    validation_start: int
    end: int

    def shifted(self, months: int) -> tuple[int, ...]:
        """Each position, moved by `months`."""
        return tuple(position + months for position in self)


class Split(Component):
    """A fit made at month t sees the rows whose targets are known by then.

    Those are dated up to t - horizon. The last of them are for validation, and training stops
    early enough that no training target overlaps a validation target.
    """

    group: ClassVar[str] = "split"

    train: int = Field(default=84, ge=2)
    """Months of training in the first window."""
    validation: PositiveInt = 36
    """Months after those, which choose the hyperparameters."""
    refit_every: PositiveInt = 12
    """Months between refits."""
    test_start: Annotated[str, BeforeValidator(_month)] | None = None
    """The first `date` of the forecasts, such as 1987-01. Unset, it follows the first window."""

    def training_start(self, training_end: int) -> int:
        """The first training month, given the month after the last."""
        return 0

    def forecast_months(self, panel: Panel, horizon: int = 1) -> range:
        """The positions of the months at whose ends forecasts are made."""
        label, gaps = panel.summary.label or "The data", 2 * (horizon - 1)
        span = f" ({panel.months[0]} to {panel.months[-1]})" if panel.n_months else ""
        keys = f"split.train={self.train} and split.validation={self.validation}"
        keys += f", with horizon={horizon}," if gaps else ""
        needed = self.train + self.validation + gaps
        if self.test_start is None:
            if panel.n_months <= needed:
                raise DataError(
                    f"{label} has too short a history: {panel.n_months} usable months{span} in "
                    f"its date column, but {keys} need {needed + 1}. Lower them, or give more "
                    "months."
                )
            return range(needed, panel.n_months)
        first = int(panel.months.searchsorted(np.datetime64(self.test_start)))
        if first == panel.n_months:
            raise DataError(f"split.test_start={self.test_start} is after the usable months{span}.")
        if self.training_start(panel.n_months + self.train) == 0:  # it trains on all that there is
            needed -= max(self.train - _FEWEST_TRAINING_MONTHS, 0)
        if first < needed:
            raise DataError(
                f"split.test_start={self.test_start} leaves {first} of the usable months{span} to "
                f"learn from, but {keys} need {needed}. Start later, or lower them."
            )
        return range(first, panel.n_months)

    def bounds(self, panel: Panel, now: int, horizon: int = 1) -> RefitMonths:
        """The months of the refit at `now`."""
        end = now - (horizon - 1)
        boundary = end - self.validation
        while boundary > 0 and np.isnan(panel.window(boundary, end).target).all():
            boundary -= 1  # validation reaches back over a gap in the data
        training_end = max(boundary - (horizon - 1), 0)
        return RefitMonths(max(self.training_start(training_end), 0), training_end, boundary, end)

    def window(self, panel: Panel, now: int, tuned: bool, seed: int, previous: Arrays) -> Window:
        """What the refit at `now` sees. A model that is not `tuned` trains on all of it."""
        start, training_end, validation_start, end = self.bounds(panel, now, panel.horizon)
        if not tuned:
            training_end = validation_start = end
        train, validation = panel.window(start, training_end), panel.window(validation_start, end)
        if np.isnan(train.target).all():
            raise DataError(
                f"{panel.summary.label or 'The data'} has no returns to learn from in the training "
                f"months before {panel.months[training_end]}. Fill the gap, or start after it "
                "(data.start)."
            )
        if np.nanmin(train.target) == np.nanmax(train.target):
            raise DataError(
                f"{panel.summary.label or 'The data'} has the same return in every row of the "
                f"training months before {panel.months[training_end]}. Check the column of "
                "returns, or start later (data.start)."
            )
        return Window(train, validation, seed, previous=previous, history=panel.window(start, end))


@register("expanding")
class Expanding(Split):
    """Training starts at the panel's first month."""


@register("rolling")
class Rolling(Split):
    """Training always spans `train` months."""

    def training_start(self, training_end: int) -> int:
        return training_end - self.train
