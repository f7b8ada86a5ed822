"""A result as a table: exact numbers, and how to show them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import date
from typing import Any

import pandas as pd

Format = str | Callable[[Any], str]
MISSING = "\N{EN DASH}"
GAP = "\N{HORIZONTAL ELLIPSIS}"
MOST_ROWS = 300  # a longer table is shown by its two ends; its CSV is whole
END_ROWS = 15


class Unavailable(Exception):
    """The data cannot support an analysis. The report prints this in its place."""

    def __init__(self, analysis: str, reason: str) -> None:
        super().__init__(f"{analysis}: left out, because {reason}.")


@dataclass(frozen=True, eq=False)
class Table:
    """`frame` holds unrounded numbers and plain text, under plain headers; its index is ignored."""

    name: str  # the stem of its files
    title: str
    frame: pd.DataFrame
    note: str = ""
    # Column -> a format spec such as ".2%", or a function. Other floats get ".2f".
    formats: Mapping[str, Format] = field(default_factory=dict)
    private: bool = False  # it has rows about single assets, which may be licensed data

    @property
    def header(self) -> list[str]:
        return [str(column) for column in self.frame.columns]

    @property
    def numeric(self) -> list[bool]:
        """Which columns to align on the right."""
        return [dtype.kind in "iuf" for dtype in self.frame.dtypes]

    @property
    def caption(self) -> str:
        """The note, and a word on any rows that `rows` leaves out."""
        if len(self.frame) <= MOST_ROWS:
            return self.note
        return f"{self.note} The CSV file has all {len(self.frame):,} rows.".strip()

    def rows(self) -> list[list[str]]:
        """The cells as a reader sees them, not yet escaped for any format."""
        if len(self.frame) <= MOST_ROWS:
            return self._text(self.frame)
        first, last = self.frame.head(END_ROWS), self.frame.tail(END_ROWS)
        return [*self._text(first), [GAP] * len(self.header), *self._text(last)]

    def _text(self, frame: pd.DataFrame) -> list[list[str]]:
        formats = [self.formats.get(column) for column in self.header]
        return [
            [show(value, how) for value, how in zip(row, formats, strict=True)]
            for row in frame.itertuples(index=False, name=None)
        ]


def show(value: Any, how: Format | None = None) -> str:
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
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def rows_frame(rows: Mapping[Any, Mapping[str, Any]], key: str) -> pd.DataFrame:
    """A frame with a row for each item, whose first column `key` holds the item's name."""
    return pd.DataFrame([{key: name, **row} for name, row in rows.items()])
