"""A result as a table: exact numbers, and how to show them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from typing import Any

import pandas as pd

Format = str | Callable[[Any], str]
"""A format spec such as ".2%", or a function from a value to its text."""

MISSING = "\N{EN DASH}"
GAP = "\N{HORIZONTAL ELLIPSIS}"
MOST_ROWS = 300
"""On paper, a longer table is shown by its two ends. On screen and in CSV it is whole."""
END_ROWS = 15


class Unavailable(Exception):
    """The data cannot support an analysis. The report prints this in its place."""

    def __init__(self, analysis: str, reason: str) -> None:
        super().__init__(f"{analysis}: left out, because {reason}.")


@dataclass(frozen=True, eq=False)
class Table:
    """Unrounded numbers and plain text, with all that is needed to show them."""

    name: str
    """The stem of its files."""
    title: str
    frame: pd.DataFrame
    """Under plain headers; its index is ignored."""
    note: str = ""
    """What the numbers are, in words that can stand in the user's own paper."""
    formats: Mapping[str, Format] = field(default_factory=dict)
    """By column. Other floats get ".2f"."""
    private: bool = False
    """Whether it names single assets or the user's files, and so must stay on this machine."""
    source: str = ""
    """The paper's table that it follows. Only the page shows it."""
    links: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """Column -> a cell's text -> the relative address that it links to on the page."""

    @property
    def header(self) -> list[str]:
        """The columns' names."""
        return [str(column) for column in self.frame.columns]

    @cached_property
    def numeric(self) -> list[bool]:
        """Which columns to align on the right."""
        return [dtype.kind in "iuf" for dtype in self.frame.dtypes]

    @property
    def is_long(self) -> bool:
        """Whether `rows` leaves some out."""
        return len(self.frame) > MOST_ROWS

    @property
    def caption(self) -> str:
        """The note, and a word on any rows that `rows` leaves out."""
        if not self.is_long:
            return self.note
        return f"{self.note} The CSV file has all {len(self.frame):,} rows.".strip()

    @cached_property
    def cells(self) -> list[list[str]]:
        """Every row as a reader sees it, not yet escaped for any format."""
        formats = [self.formats.get(column) for column in self.header]
        return [
            [show(value, how) for value, how in zip(row, formats, strict=True)]
            for row in self.frame.to_numpy(object).tolist()
        ]

    def rows(self) -> list[list[str]]:
        """`cells`, cut to its two ends if the table is long."""
        if not self.is_long:
            return self.cells
        return [*self.cells[:END_ROWS], [GAP] * len(self.header), *self.cells[-END_ROWS:]]


def show(value: Any, how: Format | None = None) -> str:
    """One cell's text. A date shows its month, and a missing value a dash."""
    if pd.isna(value):
        return MISSING
    if callable(how):
        return how(value)
    if isinstance(value, str):
        return value
    if isinstance(value, date):
        return f"{value:%Y-%m}"
    if isinstance(value, float):
        spec = how or ".2f"
        return format(value, f"z{spec}" if spec.startswith(".") else spec)  # z: never "-0.00"
    return format(value, how or "")


def p_value(p: float) -> str:
    """A p-value, to three decimals."""
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def significant_digits(value: float) -> str:
    """Three significant digits, for a column whose scale is not known in advance."""
    if 1e3 <= abs(value) < 1e6:
        return f"{value:,.0f}"
    digits, _, exponent = f"{value:z.3g}".partition("e")
    return f"{digits}e{int(exponent)}" if exponent else digits


def rows_frame(rows: Mapping[Any, Mapping[str, Any]], key: str) -> pd.DataFrame:
    """A frame with a row for each item, whose first column `key` holds the item's name."""
    return pd.DataFrame([{key: name, **row} for name, row in rows.items()])
