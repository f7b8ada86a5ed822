"""A table of any format, read a few columns and a batch of rows at a time."""

import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

import pandas as pd
import pyarrow as pa

from premia.core.errors import DataError

BATCH_ROWS = 16_384
UNNAMED = "unnamed column"


def plain(name: str) -> str:
    """A column's name without case, padding or punctuation between words."""
    return re.sub(r"[\s._-]+", "_", name.strip().lower()).strip("_")


def listing(names: Sequence[str], limit: int = 20) -> str:
    return ", ".join(names[:limit]) + (f" and {len(names) - limit} more" * (len(names) > limit))


class Table(ABC):
    first_row = 1  # the number that the user's own viewer shows beside the first row of data
    decimal_comma = False

    def __init__(self, label: str, header: Iterable[object]) -> None:
        self.label = label
        self.names = [
            str(name).strip() or f"{UNNAMED} {position + 1}" for position, name in enumerate(header)
        ]
        if repeated := [name for name, count in Counter(self.names).items() if count > 1]:
            raise DataError(
                f"{label} has several columns named {repeated[0]!r}. Rename or drop one."
            )

    @abstractmethod
    def batches(self, names: Sequence[str]) -> Iterator[pa.Table]:
        """The named columns, in that order, for consecutive runs of rows."""

    def read(self, names: Iterable[str]) -> dict[str, pa.Array]:
        names = list(dict.fromkeys(names))
        batches = [batch for batch in self.batches(names) if len(batch)]
        if not batches:
            raise self.no_rows()
        columns = pa.concat_tables(batches).columns
        return {name: column.combine_chunks() for name, column in zip(names, columns, strict=True)}

    @cached_property
    def head(self) -> dict[str, pa.ChunkedArray]:
        """The first rows of every column."""
        for batch in self.batches(self.names):
            return dict(zip(self.names, batch.slice(0, 2000).columns, strict=True))
        raise self.no_rows()

    def find(self, *aliases: str) -> str | None:
        """The column that bears the first of these names that any does, in any letter case."""
        for alias in aliases:
            matches = [name for name in self.names if plain(name) == plain(alias)]
            if len(matches) > 1 and alias not in matches:
                raise DataError(f"{self.label} has both {listing(matches)}. Rename or drop one.")
            if matches:
                return alias if alias in matches else matches[0]
        return None

    def require(self, *aliases: str, remedy: str) -> str:
        if found := self.find(*aliases):
            return found
        raise self.lacks(aliases[0], remedy)

    def lacks(self, column: str, remedy: str) -> DataError:
        return DataError(
            f"{self.label} has no column {column!r}; it has {listing(self.names)}. {remedy}"
        )

    def fault(self, column: str, row: int, problem: str) -> DataError:
        return DataError(f"{self.label}, column {column!r}, row {row + self.first_row}: {problem}")

    def no_rows(self) -> DataError:
        return DataError(f"{self.label} holds no rows of data. Export it again.")


class FrameTable(Table):
    """A table held in memory. An index that means something counts among its columns."""

    def __init__(self, label: str, frame: pd.DataFrame) -> None:
        index = frame.index
        levels = [index.get_level_values(level) for level in range(index.nlevels)]
        levels = [
            level
            for level in levels
            if not isinstance(level, pd.RangeIndex) and level.name not in frame.columns
        ]
        super().__init__(label, [*(level.name or "" for level in levels), *frame.columns])
        columns = [*levels, *(column for _, column in frame.items())]
        self._columns = dict(zip(self.names, (column.array for column in columns), strict=True))
        self._length = len(frame)

    def batches(self, names: Sequence[str]) -> Iterator[pa.Table]:
        for start in range(0, self._length, 4 * BATCH_ROWS):
            parts = [pd.Series(self._columns[n][start : start + 4 * BATCH_ROWS]) for n in names]
            yield pa.table([_to_arrow(part) for part in parts], names=names)


def _to_arrow(column: pd.Series) -> pa.Array:
    if pd.api.types.is_object_dtype(column):
        return pa.array(column.astype("string"), pa.large_string())
    return pa.array(column)
