"""The narrow part of a panel: each row's month, asset, returns and other roles."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from premia.core.arrays import MONTH, Ints, Mask
from premia.core.errors import DataError
from premia.data.reading.cells import labels, numbers
from premia.data.reading.dates import months
from premia.data.reading.table import Table
from premia.data.summary import Ledger

_LABELS = ("asset", "exchange", "industry")
_MEANINGS = {"ret": "return of the date's month", "next_ret": "return of the month after"}


@dataclass
class Rows:
    """Equally long columns by role. "row" is the position in `table`; "date" holds months."""

    table: Table
    names: dict[str, str]  # role -> the table's column
    columns: dict[str, Any]  # NumPy arrays, or categoricals for labels
    ledger: Ledger = field(default_factory=Ledger)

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
            self._select(kept)

    def sort(self, repeatable: Collection[str] = ()) -> None:
        """Order by month and asset, and refuse an asset that occurs twice in a month.

        If roles are given as `repeatable`, a second row that agrees in them is dropped instead.
        """
        keys = _keys(self["date"], self["asset"].codes)
        if (keys[1:] > keys[:-1]).all():
            return
        order = np.argsort(keys, kind="stable")
        self._select(order)
        repeats = np.flatnonzero(np.diff(keys[order]) == 0)
        if len(repeats) and repeatable:
            values = np.column_stack([self[role] for role in repeatable if role in self])
            if np.array_equal(values[repeats], values[repeats + 1], equal_nan=True):
                self.keep(~np.isin(np.arange(len(self)), repeats + 1), "repeating another row")
                return
        if len(repeats):
            first = self["row"][repeats[0]] + self.table.first_row
            raise self.fault(
                "date",
                repeats[0] + 1,
                f"a duplicate of row {first}, which has the same asset and month "
                f"({len(repeats):,} duplicates in all). Give one row for each asset and month: "
                "compound daily returns to monthly, or drop the repeated rows.",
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

    def describe(self, position: int) -> str:
        return f"asset {self['asset'][position]} in {self['date'][position]}"

    def fault(self, role: str, position: Any, problem: str) -> DataError:
        # In a wide table the column is the asset's.
        column = self.names.get(role, role if role in self.table.names else self["asset"][position])
        problem = f"({self.describe(position)}) {problem}"
        return self.table.fault(str(column), int(self["row"][position]), problem)

    def _select(self, rows: Mask | Ints) -> None:
        for role, values in self.columns.items():
            self.columns[role] = values[rows]


def _keys(dates: Any, assets: Ints) -> Ints:
    keys: Ints = (dates.view(np.int64) << 32) + assets
    return keys


def read_rows(
    table: Table,
    names: Mapping[str, str | None],
    *,
    date_format: str | None = None,
    labelled: Collection[str] = (),
    coded: Collection[str] = (),
) -> Rows:
    """Read the column of each role that has one, in the file's order, without its blank rows.

    Roles are numbers, but for the date and the `labelled`; in the `coded`, a letter means missing.
    """
    found = {role: name for role, name in names.items() if name}
    cells = table.read(found.values())
    rows = Rows(table, found, {"row": np.arange(len(cells[found["date"]]))})
    for role, name in found.items():
        if role == "date":
            rows[role] = months(table, name, cells[name], date_format)
        elif role in _LABELS or role in labelled:
            rows[role] = labels(cells[name])
        else:
            values = numbers(table, name, cells[name], coded=role in coded).astype(np.float64)
            rows.ledger.count(f"infinite values of {name} read as missing", np.isinf(values))
            values[np.isinf(values)] = np.nan
            rows[role] = values
        rows.ledger.roles[name] = _MEANINGS.get(role, role.replace("_", " "))

    lacking = {"date": np.isnat(rows["date"]), "asset": rows["asset"].isna()}
    blank = lacking["date"] & lacking["asset"]
    for role, empty in lacking.items():
        if (empty & ~blank).any():
            raise table.fault(
                found[role],
                int((empty & ~blank).argmax()),
                f"the {role} is missing. Fill it in or delete the row."
                + " (pandas reads a ticker NA as missing.)" * (role == "asset"),
            )
    rows.keep(~blank, "with neither a date nor an asset")
    return rows
