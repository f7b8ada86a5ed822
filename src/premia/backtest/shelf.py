"""What a run keeps for later questions: its fits and each month's covariances."""

import tempfile
import threading
import weakref
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from premia.backtest.cache import read_arrays, write_arrays
from premia.backtest.refit import Forecaster, Parts, RefitTask
from premia.backtest.threads import pinned
from premia.backtest.timeline import Timelines
from premia.core.arrays import Arrays
from premia.core.codec import pack, unpack
from premia.core.errors import ConfigError
from premia.core.model import Fit
from premia.core.services import Cache
from premia.core.snapshot import Snapshot

_IN_MEMORY = 2**27  # bytes


class Shelf:
    """Arrays by key, which move to a nameless temporary file once they are many."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115 (closed below)
        weakref.finalize(self, self._file.close)
        self._starts: dict[str, int] = {}
        self._lock = threading.Lock()

    def load(self, key: str) -> Arrays | None:
        """None if nothing is stored under `key`."""
        if key not in self._starts:
            return None
        with self._lock:
            self._file.seek(self._starts[key])
            return read_arrays(self._file)

    def store(self, key: str, arrays: Arrays) -> None:
        """Keep a copy."""
        with self._lock:
            self._starts[key] = self._file.seek(0, 2)
            write_arrays(self._file, arrays)

    def __reduce__(self) -> tuple[Any, ...]:
        return Shelf, (), None, None, ((key, self.load(key)) for key in self._starts)

    __setitem__ = store  # how a pickled or copied shelf is filled again


class Snapshots(Mapping[pd.Timestamp, Snapshot]):
    """Each month's forecast, by date."""

    def __init__(self) -> None:
        self._shelf, self._dates = Shelf(), dict[pd.Timestamp, None]()

    def add(self, snapshot: Snapshot) -> None:
        """Keep one more month."""
        self._dates[snapshot.date] = None
        self._shelf.store(str(snapshot.date), pack((snapshot.assets, snapshot.forecast)))

    def __getitem__(self, date: pd.Timestamp) -> Snapshot:
        if (arrays := self._shelf.load(str(date))) is None:
            raise KeyError(date)
        return Snapshot(date, *unpack(arrays))

    def __iter__(self) -> Iterator[pd.Timestamp]:
        return iter(self._dates)

    def __len__(self) -> int:
        return len(self._dates)


class Fits(Mapping[pd.Timestamp, Fit]):
    """Each refit's `Fit`, by the end of the month in which it was made.

    One is rebuilt when it is asked for: from its arrays or, failing those, by fitting it again.
    """

    def __init__(self, timelines: Timelines, cache: Cache | None, threads: int) -> None:
        self._timelines, self._threads = timelines, threads
        self._cache, self._shelf = cache, Shelf()
        self._tasks: dict[pd.Timestamp, tuple[RefitTask, str]] = {}
        self._rebuilt: dict[pd.Timestamp, Fit] = {}

    def add(self, task: RefitTask, key: str | None, arrays: Arrays | None) -> None:
        """A refit, with the `key` of its fit in the cache or else the `arrays` that it made."""
        date = as_month_end(str(self._timelines.panel.months[task.now]))
        self._tasks[date] = replace(task, stored={}), key or str(date)
        if key is None and arrays is not None:
            self._shelf.store(str(date), arrays)

    def __getitem__(self, date: Any) -> Fit:
        try:
            date = as_month_end(date)
        except ConfigError:
            raise KeyError(date) from None
        if date not in self._rebuilt:
            task, key = self._tasks[date]
            forecaster = task.refitter
            assert isinstance(forecaster, Forecaster)
            arrays = (self._shelf if self._cache is None else self._cache).load(key)
            parts = Parts({} if arrays is None else {"fit": arrays})
            with pinned(self._threads):
                timeline = self._timelines[forecaster.view]
                fitted = forecaster.fitted(timeline, task.now, task.previous, parts)
            self._rebuilt[date] = fitted.fit
        return self._rebuilt[date]

    def __iter__(self) -> Iterator[pd.Timestamp]:
        return iter(self._tasks)

    def __len__(self) -> int:
        return len(self._tasks)

    def __reduce__(self) -> tuple[Any, ...]:
        """Results can be pickled, as between processes, but without their panel and fits."""
        return dict, ()


def as_month_end(date: Any) -> pd.Timestamp:
    """The last day of the month that `date` is in: a timestamp, a period, or text like 1990-01."""
    try:
        return pd.Timestamp(str(pd.Period(date, "M").asfreq("D", "end")))
    except (ValueError, TypeError, AttributeError):
        raise ConfigError(f"{date!r} is not a date. Give one such as 1990-01.") from None
