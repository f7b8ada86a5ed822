"""The asset-month panel. A month or a window of it is a view, never a copy."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from premia.core.arrays import MONTH, Floats, Ints, Mask, Months, read_only
from premia.core.choice import Choice
from premia.core.values import MEMO

ROW_FIELDS = (
    *("asset", "x", "target", "realized", "truth", "ret"),
    *("market_cap", "price", "ivol", "nyse", "industry"),
)
MONTH_FIELDS = ("months", "macro", "factors")
TRADING_COLUMNS = ("dollar_volume", "daily_volatility", "spread", "suspended")
"""The names in `Panel.columns` that costs and risk models read, and that every component sees."""


@dataclass(frozen=True)
class DataSummary:
    """What happened to the input on its way in. It heads the report and goes to `run.json`."""

    label: str = ""
    """Names the source in the report."""
    roles: dict[str, str] = field(default_factory=dict)
    """What each input column was used as."""
    missing: dict[str, float] = field(default_factory=dict)
    """The share of each characteristic that was missing."""
    counts: dict[str, int] = field(default_factory=dict)
    """How many cases were dropped or filled, by their kind."""
    notes: tuple[str, ...] = ()
    """What a reader should know of the data."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Panel:
    """Long rows sorted by month: month i holds the rows `offsets[i]:offsets[i + 1]`.

    Timing: all that is dated t is known at the end of month t, except `target`, `realized`,
    `truth` and `factors`, which belong to the month after. Returns are excess and decimal.

    Examples
    --------
    >>> from premia import api
    >>> data = {"name": "market", "assets": 50, "months": 36, "characteristics": 4}
    >>> panel = api.Experiment.from_config({"data": data}).panel()
    >>> panel.x.shape == (panel.n_rows, len(panel.names))
    True
    >>> year = panel.window(-12, None)
    >>> year.monthly(lambda month: month.x.mean(axis=0)).shape  # months x characteristics
    (12, 4)
    """

    months: Months
    """datetime64[M], consecutive. A month may have no rows."""
    offsets: Ints
    """Where each month's rows start, and then the number of rows."""
    asset: Ints
    """Each row's position in `asset_names`."""
    asset_names: NDArray[Any]
    """The assets' identifiers, as the data gives them."""
    x: Floats
    """The characteristics, float32, rows x len(names). Once prepared, they are never NaN."""
    names: tuple[str, ...]
    """Of the columns of `x`."""
    target: Floats
    """What models learn: next month's return, perhaps winsorised. NaN if unknown."""
    realized: Floats | None = None
    """Next month's return as earned. Hidden from components."""
    truth: Floats | None = None
    """The simulated premium. Hidden from components."""
    ret: Floats | None = None
    """The return of the month that ends at the row's date."""
    market_cap: Floats | None = None
    """In the data's own units."""
    price: Floats | None = None
    """For screens."""
    ivol: Floats | None = None
    """Idiosyncratic volatility, not ranked."""
    nyse: Mask | None = None
    """Whether the row sets size breakpoints."""
    industry: Ints | None = None
    """Each row's position in `industry_names`; -1 if unknown."""
    industry_names: tuple[str, ...] = ()
    """A fit sees those that have appeared by its date."""
    macro: Floats
    """Months x len(macro_names). Once prepared, each is standardised on its own past."""
    macro_names: tuple[str, ...] = ()
    """Of the columns of `macro`."""
    factors: Floats
    """Factor returns, months x len(factor_names), aligned with `target`. NaN if unknown."""
    factor_names: tuple[str, ...] = ()
    """In lower case. The market is "mkt"."""
    columns: dict[str, Floats] = field(default_factory=dict)
    """Raw values by name, one for each row: `TRADING_COLUMNS`, and those that strategies name."""
    choice: Choice = field(default_factory=Choice)
    """What the user said about a raw panel's columns."""
    interactions: bool = False
    """Whether characteristic x macro products are predictors."""
    horizon: int = 1
    """How many months `target` and `factors` average. Above 1 only in a model's window."""
    summary: DataSummary = field(default_factory=DataSummary)
    """What happened to the input on its way in."""
    # Not an argument, so that `replace` gives a changed panel a fresh store.
    _store: "_MonthlyStore | None" = field(
        default=None, init=False, repr=False, metadata={MEMO: True}
    )

    @property
    def n_months(self) -> int:
        """The number of months, empty ones included."""
        return len(self.months)

    @property
    def n_rows(self) -> int:
        """The number of asset-months."""
        return len(self.asset)

    @property
    def month_of_row(self) -> Ints:
        """Each row's position in `months`."""
        return np.repeat(np.arange(self.n_months), np.diff(self.offsets))

    def window(self, start: int, stop: int | None) -> Self:
        """The months `start:stop`, read as a slice is: `window(-12, None)` is the last twelve.

        It is a view, and shares this panel's monthly statistics.
        """
        start, stop, _ = slice(start, stop).indices(self.n_months)
        offsets = self.offsets[start : max(start, stop) + 1]
        view = self._select(slice(start, stop), slice(offsets[0], offsets[-1]), offsets)
        object.__setattr__(view, "_store", self._shared_store())
        return view

    def month(self, index: int) -> Self:
        """One month; -1 is the last."""
        position = range(self.n_months)[index]
        return self.window(position, position + 1)

    def each_month(self) -> Iterator[Self]:
        """The months in order."""
        return (self.month(index) for index in range(self.n_months))

    def resample(self, months: Ints) -> Self:
        """A copy that holds the given months, repeats included: a bootstrap sample."""
        months = np.arange(self.n_months)[months]
        rows = np.concatenate([np.arange(*self.offsets[m : m + 2]) for m in months])
        sample = self._select(months, rows, np.r_[0, np.diff(self.offsets)[months].cumsum()])
        return replace(sample, months=self.months[-1] + MONTH * np.arange(1 - len(months), 1))

    def repeat(self, rows: Ints) -> Self:
        """A copy of a one-month panel with the given rows, repeats included."""
        return self._select(slice(None), rows, np.array([0, len(rows)]))

    def keep(self, rows: Mask) -> Self:
        """A copy with only the marked rows."""
        return self._select(slice(None), rows, np.r_[0, rows.cumsum()][self.offsets])

    def with_rows(self, change: Callable[[NDArray[Any]], NDArray[Any]]) -> Self:
        """With `change` applied to every array that has an entry for each row."""
        present = {name: getattr(self, name) for name in ROW_FIELDS}
        changes = {name: change(rows) for name, rows in present.items() if rows is not None}
        columns = {name: change(rows) for name, rows in self.columns.items()}
        return replace(self, columns=columns, **changes)  # type: ignore[arg-type]

    def read_only(self) -> Self:
        """A view that cannot be written to."""
        locked = {name: read_only(getattr(self, name)) for name in (*MONTH_FIELDS, "offsets")}
        locked["asset_names"] = read_only(self.asset_names)
        return replace(self.with_rows(read_only), **locked)  # type: ignore[arg-type]

    def without_outcomes(self) -> Self:
        """This panel as it looks on its own dates: nothing earned afterwards is in it."""
        return replace(
            self,
            target=np.full(self.n_rows, np.nan),
            factors=np.full_like(self.factors, np.nan),
            realized=None,
            truth=None,
        )

    def monthly(self, statistic: "Callable[[Panel], Floats]") -> Floats:
        """`statistic` of each month, stacked, and computed once however many windows ask.

        The statistic is its own key: pass a module-level function or a frozen dataclass.
        """
        return self._shared_store().get(statistic, self)

    def _shared_store(self) -> "_MonthlyStore":
        store = self._store or _MonthlyStore(self.months)
        object.__setattr__(self, "_store", store)
        return store

    def _select(self, months: slice | Ints, rows: slice | Ints | Mask, offsets: Ints) -> Self:
        changes = {name: getattr(self, name)[months] for name in MONTH_FIELDS}
        for name in ROW_FIELDS:
            if (column := getattr(self, name)) is not None:
                changes[name] = column[rows]
        changes["columns"] = {name: column[rows] for name, column in self.columns.items()}
        return replace(self, offsets=offsets - offsets[0], **changes)


class _MonthlyStore:
    """Per-month statistics, filled in as windows reach them, so never ahead of time."""

    def __init__(self, months: Months) -> None:
        self._months = months
        self._tables: dict[Hashable, Floats] = {}
        self._filled: dict[Hashable, Mask] = {}

    def get(self, statistic: Callable[[Panel], Floats], window: Panel) -> Floats:
        start = int(self._months.searchsorted(window.months[0]))
        span = slice(start, start + window.n_months)
        filled = self._filled.setdefault(statistic, np.zeros(len(self._months), bool))[span]
        for index in np.flatnonzero(~filled):
            value = statistic(window.month(int(index)))
            if statistic not in self._tables:
                self._tables[statistic] = np.zeros((len(self._months), *np.shape(value)))
            self._tables[statistic][start + index], filled[index] = value, True
        values = self._tables[statistic][span]
        values.flags.writeable = False
        return values
