"""A table of any format, read a few columns and a batch of rows at a time."""

import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property

import polars as pl

from premia.core.errors import DataError
from premia.data.summary import Tally

BATCH_ROWS = 32_768
HEAD_ROWS = 2000
UNNAMED = "unnamed column"
Types = Mapping[str, type[pl.DataType]]


def plain(name: str) -> str:
    """A column's name without case, padding or punctuation between words."""
    return re.sub(r"[\s.<>_-]+", "_", name.lower()).strip("_")


def listing(names: Sequence[str], limit: int = 20) -> str:
    """The first names, for a message."""
    return ", ".join(names[:limit]) + (f" and {len(names) - limit} more" * (len(names) > limit))


class InputTable(ABC):
    """Named columns, and what a message needs to point at one of their cells."""

    first_row = 1  # the number that the user's own viewer shows beside the first row of data
    decimal_comma = False
    date_format: str | None = None

    def __init__(self, label: str, header: Iterable[object]) -> None:
        self.label, self.ledger = label, Tally()
        names = [str(name).strip() or f"{UNNAMED} {n}" for n, name in enumerate(header, 1)]
        self.repeated = {name for name, count in Counter(names).items() if count > 1}
        self.names = [f"{a} ({n})" if a in self.repeated else a for n, a in enumerate(names, 1)]
        self.headings: list[list[str]] = []  # every row of the header, where it has several
        self.value_labels: dict[str, Mapping[float | int, str]] = {}

    @abstractmethod
    def batches(self, names: Sequence[str], types: Types) -> Iterator[pl.DataFrame]:
        """The named columns for consecutive runs of rows. Text may come as `types` suggest."""

    def read(self, names: Iterable[str], types: Types | None = None) -> pl.DataFrame:
        """The named columns, whole."""
        batches = list(self.batches(list(dict.fromkeys(names)), types or {}))
        if not sum(map(len, batches)):
            raise self.no_rows()
        return pl.concat(batches, how="vertical_relaxed", rechunk=False)

    @cached_property
    def head(self) -> pl.DataFrame:
        """The first rows of every column."""
        for batch in filter(len, self.batches(self.names, {})):
            return batch.head(HEAD_ROWS)
        raise self.no_rows()

    def find_all(self, *aliases: str) -> list[str]:
        """The columns that bear these names in any letter case, in the order of the names."""
        spelled = [(plain(name), name) for name in self.names]
        return [name for alias in map(plain, aliases) for key, name in spelled if key == alias]

    def find(self, *aliases: str) -> str | None:
        """The column that bears the first of these names that any does."""
        for alias in aliases:
            matches = [alias] if alias in self.names else self.find_all(alias)
            if len(matches) > 1:
                raise DataError(f"{self.label} has both {listing(matches)}. Rename or drop one.")
            if matches:
                return matches[0]
        return None

    def require(self, *aliases: str, remedy: str) -> str:
        """As `find`, for a column that must be there."""
        if found := self.find(*aliases):
            return found
        raise self.lacks(aliases[0], remedy)

    def lacks(self, column: str, remedy: str) -> DataError:
        """The error for a missing column."""
        has = listing(self.names)
        return DataError(f"{self.label} has no column {column!r}; it has {has}. {remedy}")

    def fault(self, column: str, row: int, problem: str) -> DataError:
        """The error for a cell; `row` counts the rows of data from 0."""
        return DataError(f"{self.label}, column {column!r}, row {row + self.first_row}: {problem}")

    def no_rows(self) -> DataError:
        """The error for an empty table."""
        return DataError(f"{self.label} holds no rows of data. Export it again.")


class FrameTable(InputTable):
    """A table that polars holds or scans. `header` renames its columns."""

    def __init__(
        self, label: str, frame: pl.DataFrame | pl.LazyFrame, header: Iterable[object] = ()
    ) -> None:

        super().__init__(label, list(header) or frame.collect_schema().names())
        self._frame = frame

    def batches(self, names: Sequence[str], types: Types) -> Iterator[pl.DataFrame]:
        """The columns have their types already."""
        chosen = self._frame.lazy().select([pl.nth(self.names.index(n)).alias(n) for n in names])
        try:
            yield from chosen.collect_batches(chunk_size=BATCH_ROWS)
        except pl.exceptions.PolarsError as error:
            raise DataError(f"{self.label} cannot be read ({error}). Export it again.") from error
