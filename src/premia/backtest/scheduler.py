"""Runs refits from the cache, in this process or on workers, and hands them back in order."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import copy_context
from dataclasses import replace

from premia.backtest.executor import Executor, Pool, Worker, WorkerLost
from premia.backtest.refit import FORECASTS, Refit, RefitTask, Refitter
from premia.backtest.timeline import Timelines
from premia.core.arrays import Arrays
from premia.core.codec import unpack
from premia.core.fingerprint import digest
from premia.core.services import Cache

log = logging.getLogger(__name__)

# A worker takes a second or more to start, so by default none is hired for less work than this.
_LONG_TASK, _LONG_RUN = 1.0, 4.0  # seconds
_BYTES_A_SECOND = 2e8  # at which a new worker gets the panel and takes its monthly statistics


class Scheduler:
    """This process takes each task in turn, unless a worker has, and then works ahead meanwhile.

    Every result is stored as it arrives, so a run that is stopped loses only those in flight.
    A task that a worker fails or drops is run here, which gives any error its true traceback.
    """

    def __init__(
        self, timelines: Timelines, tasks: Sequence[RefitTask], cache: Cache | None, threads: int
    ) -> None:
        self._timelines, self._tasks = timelines, tasks
        self._cache, self._threads = cache, threads
        self._changed = threading.Condition()  # guards all that follows
        self._waiting = list(range(len(tasks)))
        self._results: dict[int, dict[str, Arrays] | None] = {}  # None: it must be run here
        self._next = 0
        self._workers = 0  # that are starting or at work
        self._works_too = True
        self._open = True  # to workers
        self._durations: list[float] = []  # of the tasks that were run here
        self._running_since: float | None = None

    def refits(self) -> Iterator[tuple[RefitTask, Refit, dict[str, Arrays]]]:
        """Each task, with its state from the one before, what it yields, and the parts it made."""
        states: dict[int, Arrays] = {}
        for index, task in enumerate(self._tasks):
            made = self._take(index)
            # Tasks are started cold. The first fit that leaves a state shows that to be wrong,
            # and from then on they run in order.
            if previous := states.get(id(task.refitter)):
                task, made = replace(task, previous=previous), None
            made = made or self._complete(task, self._run_here)
            refit: Refit = unpack(made[FORECASTS])
            if refit.state:
                self._close()
            states[id(task.refitter)] = refit.state
            yield task, refit, made

    @contextmanager
    def helped_by(self, executor: Executor, workers: int | None) -> Iterator[None]:
        """Let the executor's workers take tasks. None of them outlives the block."""
        refitters: list[Refitter] = list({id(t.refitter): t.refitter for t in self._tasks}.values())
        with executor.pool(self._timelines.panel, refitters, workers, self._threads) as pool:
            self._works_too = pool.local
            if pool.local and workers is None:
                _in_thread(self._hire_when_worthwhile, pool)
            else:
                self._hire(pool)
            try:
                yield
            finally:
                self._close()

    def keys(self, task: RefitTask) -> dict[str, str]:
        """Where the cache keeps each part of a task; nowhere if there is none."""
        if self._cache is None:
            return {}
        keys = task.refitter.keys(self._timelines[task.refitter.view], task.now, task.previous)
        return {part: digest(key, self._threads) for part, key in keys.items()}

    def _take(self, index: int) -> dict[str, Arrays] | None:
        """The task's result, or None if it is for this process to run."""
        with self._changed:
            self._next = index
            self._changed.notify_all()
        while True:
            with self._changed:
                if index in self._results:
                    return self._results.pop(index)
                may_work = self._works_too or not (self._workers and self._open)
                if may_work and index in self._waiting[:1]:
                    self._waiting.remove(index)
                    return None
                if not may_work or (ahead := self._claim()) is None:
                    self._changed.wait(1)  # an endless wait cannot be interrupted on Windows
                    continue
            made = None
            with suppress(Exception):  # it fails again in its turn, after the earlier months
                made = self._complete(self._tasks[ahead], self._run_here)
            self._deliver(ahead, made)

    def _claim(self) -> int | None:
        """The next task, unless it is so far ahead that results would pile up in memory."""
        if not self._open or not self._waiting:
            return None
        current, task = self._tasks[self._next], self._tasks[self._waiting[0]]
        reach = 2 * (self._workers + 1) * max(first.refitter.every for first in self._tasks[:2])
        return self._waiting.pop(0) if task.now - current.now <= reach else None

    def _deliver(self, index: int, made: dict[str, Arrays] | None) -> None:
        with self._changed:
            self._results[index] = made
            self._changed.notify_all()

    def _close(self) -> None:
        with self._changed:
            self._open = False
            self._changed.notify_all()

    def _complete(self, task: RefitTask, run: Worker) -> dict[str, Arrays]:
        """Load what the cache has of a task, `run` the rest, and store it."""
        if (cache := self._cache) is None:
            return run(task)
        keys = self.keys(task)
        if (forecasts := cache.load(keys[FORECASTS])) is not None:
            return {FORECASTS: forecasts}
        found = {part: cache.load(key) for part, key in keys.items() if part != FORECASTS}
        made = run(replace(task, stored={part: a for part, a in found.items() if a is not None}))
        # An input file that changed during the fit must not be remembered under its old content.
        if keys == self.keys(task):
            for part, arrays in made.items():
                cache.store(keys[part], arrays)
        return made

    def _run_here(self, task: RefitTask) -> dict[str, Arrays]:
        self._running_since = start = time.perf_counter()
        try:
            return task.run(self._timelines)
        finally:
            self._running_since = None
            self._durations.append(time.perf_counter() - start)

    def _hire_when_worthwhile(self, pool: Pool) -> None:
        with self._changed:
            while self._open and self._waiting and not self._worthwhile():
                self._changed.wait(0.1)
        self._hire(pool)

    def _worthwhile(self) -> bool:
        catching_up, since = self._timelines.panel.x.nbytes / _BYTES_A_SECOND, self._running_since
        if since and time.perf_counter() - since > _LONG_TASK + catching_up:
            return True
        # The longest task is left out: it paid for imports and for every month's statistics.
        usual = sorted(self._durations)[:-1]
        return (
            sum(usual) > 0.5
            and sum(usual) / len(usual) * len(self._waiting) > _LONG_RUN + catching_up
        )

    def _hire(self, pool: Pool) -> None:
        with self._changed:
            count = min(pool.size(), len(self._waiting)) if self._open and self._waiting else 0
            self._workers += count
        for _ in range(count):
            _in_thread(self._feed, pool)

    def _feed(self, pool: Pool) -> None:
        """Keep one worker busy."""
        try:
            worker = pool.start()
            while (index := self._wait_for_task()) is not None:
                made = None
                try:
                    made = self._complete(self._tasks[index], worker)
                finally:
                    self._deliver(index, made)
        except Exception as error:
            if self._open and isinstance(error, WorkerLost | OSError):
                log.warning("A worker is out, and the run goes on without it: %s", error)
        finally:
            with self._changed:
                self._workers -= 1
                self._changed.notify_all()

    def _wait_for_task(self) -> int | None:
        with self._changed:
            while self._open and self._waiting:
                if (index := self._claim()) is not None:
                    return index
                self._changed.wait()
        return None


def _in_thread(work: Callable[[Pool], None], pool: Pool) -> None:
    """With this thread's listeners."""
    threading.Thread(target=copy_context().run, args=(work, pool), daemon=True).start()
