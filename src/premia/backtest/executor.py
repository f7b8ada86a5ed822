"""The interface of executors, which say where refits run, and what a worker does there."""

import traceback
from abc import abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import ClassVar, Protocol, Self

import premia.plugins
from premia.backtest.refit import RefitTask, Refitter
from premia.backtest.threads import pinned
from premia.backtest.timeline import Timelines
from premia.core.arrays import Arrays
from premia.core.component import Component
from premia.core.errors import PremiaError
from premia.core.fingerprint import digest, imported_code, source_digest
from premia.core.panel import Panel

Worker = Callable[[RefitTask], dict[str, Arrays]]
"""Runs a task, and gives the parts that it made."""


class WorkerLost(Exception):
    """A worker died, or cannot run what this process can."""


class Pool(Protocol):
    """The workers that one run may use."""

    local: bool
    """Whether they share this machine, so that the run's own process works beside them."""

    def size(self) -> int:
        """How many workers may be started now."""

    def start(self) -> Worker:
        """A worker that is ready. It is called on a thread of its own."""


class Executor(Component):
    """Where refits run. The results are the same bytes wherever that is."""

    group: ClassVar[str] = "executor"

    def placed(self, panel: Panel) -> Panel:
        """The same panel, held where workers can share it most cheaply."""
        return panel

    @abstractmethod
    def pool(
        self, panel: Panel, refitters: Sequence[Refitter], workers: int | None, threads: int
    ) -> AbstractContextManager[Pool]:
        """At most `workers` refits at once, or as many as fit. Leaving the block ends them all."""


@dataclass(frozen=True)
class Briefing:
    """What a worker must know before it can read a task: where the plugins are, and the code."""

    plugin_folders: list[str]
    refitters: bytes
    code: str
    threads: int

    @classmethod
    def of(cls, refitters: Sequence[Refitter], threads: int) -> Self:
        """From the run's own process."""
        try:
            sent = dumps(refitters)
        except Exception as error:
            raise WorkerLost(f"the model cannot be sent to it ({error})") from error
        return cls(list(premia.plugins.__path__), sent, _code_digest(refitters), threads)

    def join(self, panel: Panel) -> Callable[[bytes], dict[str, Arrays]]:
        """In a worker: the function that runs a task, given as `dumps` writes it."""
        import cloudpickle

        premia.plugins.__path__[:] = self.plugin_folders
        try:
            refitters = cloudpickle.loads(self.refitters)
        except Exception as error:
            raise WorkerLost(f"it cannot import the model ({error})") from None
        if _code_digest(refitters) != self.code:
            raise WorkerLost("its copy of premia or of a plugin is not the one that runs here")
        timelines = Timelines(panel)

        def run(task: bytes) -> dict[str, Arrays]:
            try:
                with pinned(self.threads):
                    made: dict[str, Arrays] = cloudpickle.loads(task).run(timelines)
            except PremiaError as error:
                raise PremiaError(str(error)) from None  # a plugin's own class may not unpickle
            except (Exception, SystemExit) as error:
                raise WorkerLost(traceback.format_exception_only(error)[-1].strip()) from None
            return made

        return run


def dumps(value: object) -> bytes:
    """For a worker of the same run. Classes from a notebook travel too."""
    import cloudpickle

    return bytes(cloudpickle.dumps(value))


def _code_digest(refitters: Sequence[Refitter]) -> str:
    """A script's own classes travel with their code, so that cannot differ."""
    return digest(source_digest(), sorted((imported_code(refitters) | {"__main__": ""}).items()))
