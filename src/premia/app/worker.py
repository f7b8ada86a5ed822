"""What a launcher calls for each job of a sweep, on whichever machine.

The job runs in a child process, so that a crash or the out-of-memory killer costs only that job.
The child is reused, which spares later jobs the imports. Only the child imports the library:
this module must stay light, or each worker would start twice over.
"""

import atexit
import math
import os
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, cast

from omegaconf import DictConfig, OmegaConf

from premia.app.cli import import_for_good
from premia.app.order import JobRequest
from premia.core.errors import PremiaError
from premia.core.lifetime import end_with


@dataclass(frozen=True)
class SweepFunction:
    """The task function of a sweep."""

    sweep: str
    swept: tuple[str, ...]  # the keys that vary between the jobs
    cwd: Path
    parent: int | None  # of joblib's workers, which would otherwise outlive it

    def __call__(self, config: DictConfig) -> float:
        """The validation loss, for Optuna. A failure is infinitely bad, and stops no other job."""
        if self.parent and self.parent != os.getpid():
            end_with(self.parent)
        order = JobRequest.current(self.cwd, self.sweep, self.swept)
        try:
            merged = cast(dict[str, Any], OmegaConf.to_container(config, resolve=True))
            order = replace(order, config=merged)
            loss = _in_child(order)
        except Exception as error:  # submitit also raises a scheduler's time limit as one
            from premia.app.sweep_job import record_failure

            record_failure(order, error)
            return math.inf
        return math.inf if math.isnan(loss) else loss


def _in_child(order: JobRequest) -> float:
    from joblib.externals.loky import BrokenProcessPool

    try:
        return cast(float, _child().submit(_run, order, dict(os.environ)).result())
    except PremiaError:
        raise
    except BrokenProcessPool as error:
        _child.cache_clear()
        raise PremiaError("The job's process died; it may have run out of memory.") from error
    except BaseException:  # Ctrl-C, or a scheduler's signal: the job must not run on
        _child().shutdown(kill_workers=True)
        _child.cache_clear()
        raise


@cache
def _child() -> Any:
    from joblib.externals.loky import ProcessPoolExecutor

    child = ProcessPoolExecutor(1, initializer=_start_child, initargs=(os.getpid(),))
    atexit.register(child.shutdown)  # left to the interpreter's teardown, it prints a traceback
    return child


def _start_child(parent: int) -> None:
    end_with(parent)
    import_for_good("premia.app.sweep_job")


def _run(order: JobRequest, environment: dict[str, str]) -> float:
    from premia.app.sweep_job import run

    os.environ.update(environment)  # launchers assign GPUs this way, job by job
    return run(order)
