"""The default executor: worker processes on this machine, which share one copy of the panel."""

import os
import signal
import tempfile
import threading
import weakref
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import numpy as np

from premia.backtest.executor import Briefing, Executor, Pool, Worker, WorkerLost, dumps
from premia.backtest.refit import RefitTask, Refitter
from premia.core.arrays import Arrays
from premia.core.codec import pack, unpack
from premia.core.component import register
from premia.core.events import Event, emit, listening
from premia.core.lifetime import end_with
from premia.core.panel import Panel
from premia.data.memory import available_memory

_LIBRARY_BYTES = 7e8  # what a worker holds once it has imported torch
_GROWTH = 3  # of a refit's memory, from the first window to the last
_LARGE_MATRIX = 2**28  # bytes
_mapped: weakref.WeakValueDictionary[str, Any] = weakref.WeakValueDictionary()  # by their files


@register("local")
class Local(Executor):
    """This machine's cores: the run's own process, and workers beside it."""

    def placed(self, panel: Panel) -> Panel:
        """A large matrix moves to a nameless file, which the workers then map without a copy."""
        if panel.x.nbytes < _LARGE_MATRIX or not _open_files().is_dir():
            return panel
        file = tempfile.TemporaryFile()  # noqa: SIM115 (closed with its array)
        try:
            np.save(file, panel.x)
            file.flush()
            x = np.load(path := _open_files() / str(file.fileno()), mmap_mode="r")
        except OSError:  # no room for it
            file.close()
            return panel
        _mapped[str(path)] = x
        weakref.finalize(x, file.close)
        return replace(panel, x=np.asarray(x))

    @contextmanager
    def pool(
        self, panel: Panel, refitters: Sequence[Refitter], workers: int | None, threads: int
    ) -> Iterator[Pool]:
        with closing(_Processes(panel, refitters, workers, threads)) as pool:
            yield pool


class _Processes:
    local = True

    def __init__(
        self, panel: Panel, refitters: Sequence[Refitter], workers: int | None, threads: int
    ) -> None:
        self._panel, self._refitters = panel, refitters
        self._workers, self._threads = workers, threads
        self._resident = _resident_bytes()
        self._lock = threading.Lock()  # guards what follows
        self._processes: list[Any] = []
        self._folder: tempfile.TemporaryDirectory[str] | None = None
        self._starting = 0
        self._closed = False

    def size(self) -> int:
        """By default one for each other core, while each has room for what a refit takes here."""
        if self._workers is not None:
            return self._workers - 1
        from joblib import cpu_count

        each = _LIBRARY_BYTES + _GROWTH * max(_resident_bytes() - self._resident, 0)
        fitting = int((available_memory() - self._panel.x.nbytes) / each)
        return max(min(int(cpu_count()) // self._threads, fitting) - 1, 0)

    def start(self) -> Worker:
        from joblib.externals.loky.backend import get_context

        # A fork would inherit the locks of other libraries' threads, and `spawn` would run the
        # user's script again.
        context, briefing = get_context("loky"), Briefing.of(self._refitters, self._threads)
        ours, theirs = context.Pipe()
        with self._lock, closing(theirs):
            if self._closed:
                raise WorkerLost("the run has ended")
            arguments = (theirs, briefing, self._shared_panel(), os.getpid())
            self._processes.append(context.Process(target=_serve, args=arguments))
            self._processes[-1].start()
            self._starting += 1
        try:
            _answer(ours)
        finally:
            with self._lock:
                self._starting -= 1
                if not self._starting:  # a mapped file outlives its name, so a kill leaves none
                    self._remove_folder()

        def run(task: RefitTask) -> dict[str, Arrays]:
            ours.send_bytes(dumps(task))
            made: dict[str, Arrays] = _answer(ours)
            return made

        return run

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for process in self._processes:
                process.terminate()
            for process in self._processes:
                process.join()
            self._remove_folder()

    def _shared_panel(self) -> Path:
        if self._folder is None:
            self._folder = tempfile.TemporaryDirectory(prefix="premia-", ignore_cleanup_errors=True)
            for name, array in pack(self._panel).items():
                file = Path(self._folder.name, f"{name}.npy")
                if held := [path for path, x in _mapped.items() if _is_same(x, array)]:
                    file.symlink_to(held[0])
                else:
                    np.save(file, array)
        return Path(self._folder.name)

    def _remove_folder(self) -> None:
        if self._folder is not None:
            self._folder.cleanup()
            self._folder = None


def _open_files() -> Path:
    """Where Linux names this process's open files."""
    return Path("/proc/self/fd").resolve()


def _is_same(first: Any, second: Any) -> bool:
    return bool(first.__array_interface__ == second.__array_interface__)


def _answer(worker: Connection) -> Any:
    """The worker's next result. Its events are passed on meanwhile, and its error is raised."""
    while True:
        try:
            message = worker.recv()
        except (EOFError, OSError):
            raise WorkerLost("its process died, perhaps for want of memory") from None
        if isinstance(message, Exception):
            raise message
        if not isinstance(message, Event):
            return message
        emit(message.kind, **message.values)


def _serve(parent: Connection, briefing: Briefing, folder: Path, parent_id: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    end_with(parent_id)
    mapped = {file.stem: np.asarray(np.load(file, mmap_mode="r")) for file in folder.iterdir()}
    with suppress(EOFError, OSError), listening(parent.send):
        try:
            run = briefing.join(unpack(mapped))
            parent.send(None)
            while True:
                parent.send(run(parent.recv_bytes()))
        except Exception as error:
            parent.send(error)


def _resident_bytes() -> int:
    import psutil

    return int(psutil.Process().memory_info().rss)
