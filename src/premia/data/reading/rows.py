"""The narrow part of a panel: each row's month, asset, returns and other roles."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import polars as pl

from premia.core.arrays import MONTH, Ints, Mask
from premia.core.errors import ConfigError, DataError
from premia.data.reading.codes import blank_codes
from premia.data.summary import Tally
from premia.data.tables.cells import holds_numbers, labels, numbers
from premia.data.tables.dates import read_days
from premia.data.tables.table import InputTable

KEPT = "kept as "  # begins the role of a column that goes to `Panel.columns` under the name after
_LABELS = ("asset", "exchange", "industry")
_CODED = ("ret", "next_ret", "delisting_return", "delisting_code", "sic")  # with codes of their own
_MEANINGS = {"ret": "return of the date's month", "next_ret": "return of the month after"}


@dataclass
class Rows:
    """Equally long columns by role.

    "row" is the position in `table`, "date" holds months, and "day" days among sorted categories.
    In months made of days, "first" and "row" point into `days`, which holds those positions.
    """

    table: InputTable
    names: dict[str, str]  # role -> the table's column
    columns: dict[str, Any]  # NumPy arrays, or categoricals for labels
    days: Ints | None = None

    @property
    def ledger(self) -> Tally:
        """The record of what happened to the table."""
        return self.table.ledger

    def __getitem__(self, role: str) -> Any:
        return self.columns[role]

    def __setitem__(self, role: str, values: Any) -> None:
        self.columns[role] = values

    def __contains__(self, role: str) -> bool:
        return role in self.columns

    def __len__(self) -> int:
        return len(self["row"])

    def keep(self, kept: Mask, otherwise: str) -> None:
        """Drop the other rows, and record why."""
        if not kept.any():
            raise DataError(
                f"{self.table.label} has no rows left: the last {len(self):,} were dropped, "
                f"{otherwise}. Check the file and the data.* settings."
            )
        if not kept.all():
            self.ledger.count(f"rows dropped, {otherwise}", ~kept)
            self.select(kept)

    def sort(self, repeatable: Collection[str] = (), by_day: bool = False) -> None:
        """Order by month and asset, or by asset and day, and refuse two rows that agree in both.

        If roles are given as `repeatable`, a second row that agrees in them is dropped instead.
        """
        asset, day = self["asset"].codes, self["day"].codes
        keys = _keys(asset, day) if by_day else _keys(self["date"], asset)
        if (keys[1:] > keys[:-1]).all():
            return
        order = np.lexsort((day, asset)) if by_day else np.argsort(keys, kind="stable")
        self.select(order)
        repeats = np.flatnonzero(np.diff(keys[order]) == 0)
        if len(repeats) and repeatable:
            values = np.column_stack([self[role] for role in repeatable if role in self])
            if np.array_equal(values[repeats], values[repeats + 1], equal_nan=True):
                self.keep(~np.isin(np.arange(len(self)), repeats + 1), "repeating another row")
                return
        if len(repeats):
            first = self["row"][repeats[0]] + self.table.first_row
            period = "day" if by_day else "month"
            raise self.fault(
                "date",
                repeats[0] + 1,
                f"a duplicate of row {first}, which has the same asset and {period} "
                f"({len(repeats):,} duplicates in all). Give one row for each asset and {period}: "
                "drop the repeated rows, or name another column with data.columns.asset.",
            )

    def locate(self, wanted: "Rows", later: int = 0) -> Ints:
        """Where these sorted rows hold each wanted row's asset, `later` calendar months on."""
        theirs, ours = wanted["asset"].categories, self["asset"].categories
        if theirs.dtype != ours.dtype:
            theirs, ours = theirs.astype(str), ours.astype(str)
        assets = ours.get_indexer(theirs)[wanted["asset"].codes]
        keys, queries = (
            _keys(self["date"], self["asset"].codes),
            _keys(wanted["date"] + MONTH * later, assets),
        )
        positions = np.minimum(keys.searchsorted(queries), len(keys) - 1)
        return np.where((keys[positions] == queries) & (assets >= 0), positions, -1)

    def take(self, role: str, positions: Ints) -> Any:
        """A column's values at `positions`; missing at -1."""
        return pd.api.extensions.take(self[role], positions, allow_fill=True)

    def fault(self, role: str, position: Any, problem: str) -> DataError:
        """The error for the cell that gave a row its value in `role`."""
        asset, row = self["asset"][position], self["row"][position]
        column = self.names.get(role, str(asset))  # in a wide table the column is the asset's
        problem = f"(asset {asset} in {self['date'][position]}) {problem}"
        return self.table.fault(column, int(row if self.days is None else self.days[row]), problem)

    def select(self, rows: Mask | Ints) -> None:
        """Take these rows of every column."""
        for role, values in self.columns.items():
            self.columns[role] = values[rows]


def _keys(major: Any, minor: Ints) -> Ints:
    keys: Ints = (major.astype(np.int64) << 32) + minor
    return keys


def dated(day: pd.Categorical) -> dict[str, Any]:
    """The columns "day" and "date" of `Rows`."""
    months = np.append(day.categories.to_numpy("M8[M]"), np.datetime64("NaT", "M"))
    return {"day": day, "date": months[day.codes]}


def kept_roles(table: InputTable, names: Sequence[str]) -> dict[str, str | None]:
    """A role for each of the columns to keep that the table has."""
    return {KEPT + name: table.find(name) for name in names}


def _refuse_kept_labels(table: InputTable, names: Mapping[str, str]) -> None:
    """Components take a column for amounts: neutrality to sector codes is none to the sectors."""
    for name in (name for role, name in names.items() if role.startswith(KEPT)):
        if name == names.get("industry"):
            raise ConfigError(
                f"The column {name!r} of {table.label} gives the industries, and its codes are no "
                "amounts. Name it by its role, as in neutral=[industry]."
            )
        if not holds_numbers(table.head[name]):
            raise ConfigError(
                f"A setting names the column {name!r} of {table.label}, which holds text. Give a "
                "column of 0 and 1 for each of its values, or make it the industry with "
                f"data.columns.industry={name}."
            )


def read_rows(
    table: InputTable,
    date: Sequence[str],
    names: Mapping[str, str | None],
    labelled: Collection[str] = (),
) -> Rows:
    """Read the column of each role that has one, in the file's order, without its blank rows.

    Roles are numbers, but for the `labelled`. `date` names one column, or the parts of a date.
    """
    found = {role: name for role, name in names.items() if name}
    _refuse_kept_labels(table, found)
    texts = {*date, *(name for role, name in found.items() if role in (*_LABELS, *labelled))}
    types = {name: pl.Float64 for name in found.values() if name not in texts}
    cells = table.read([*date, *found.values()], types)
    columns = {"row": np.arange(len(cells)), **dated(read_days(table, cells[list(date)]))}
    rows = Rows(table, {"date": date[0], **found}, columns)
    rows.ledger.roles |= dict.fromkeys(date, "date")
    for role, name in found.items():
        if role in (*_LABELS, *labelled):
            rows[role] = labels(table, cells[name], exact=role == "asset")
        else:
            rows[role] = np.array(numbers(table, cells[name], coded=role in _CODED), np.float64)
            if (infinite := np.isinf(rows[role])).any():
                rows.ledger.count(f"infinite values of {name} read as missing", infinite)
                rows[role][infinite] = np.nan
            if role not in _CODED:
                blank_codes(rows[role], name, rows.ledger)
        if not role.startswith(KEPT):
            rows.ledger.roles[name] = _MEANINGS.get(role, role.replace("_", " "))

    undated, unnamed = rows["day"].isna(), rows["asset"].isna()
    last = len(rows) - undated[::-1].argmin()
    footer = cells[date[0]][last:].cast(pl.String).str.contains(r"\S").fill_null(False)
    blank = undated & unnamed
    blank[last:] |= footer.to_numpy()
    for role, empty in (("date", undated & ~blank), ("asset", unnamed & ~blank)):
        if empty.any():
            raise table.fault(
                rows.names[role],
                int(empty.argmax()),
                f"the {role} is missing. Fill it in or delete the row."
                + " (pandas reads a ticker NA as missing.)" * (role == "asset"),
            )
    rows.keep(~blank, "blank or a remark below the table")
    return rows
