"""A child process for a sweep's jobs, so that a crash or the out-of-memory killer costs one job.

The child is reused, which spares later jobs the imports.
"""

import atexit
import os
import threading
import time
import traceback
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

from premia.core.errors import PremiaError
from premia.store.writer import describe

A = TypeVar("A")
R = TypeVar("R")


def call(function: Callable[[A], R], argument: A) -> R:
    """`function(argument)` in the child. Every kind of failure comes back as a PremiaError."""
    from joblib.externals.loky import BrokenProcessPool

    try:
        result: R = _child().submit(_guarded, function, argument, dict(os.environ)).result()
    except BrokenProcessPool as error:
        _child.cache_clear()
        raise PremiaError("The job's process died; it may have run out of memory.") from error
    except PremiaError:
        raise
    except BaseException:  # Ctrl-C, or a scheduler's signal: the job must not run on
        _child().shutdown(kill_workers=True)
        _child.cache_clear()
        raise
    return result


@cache
def _child() -> Any:
    from joblib.externals.loky import ProcessPoolExecutor

    child = ProcessPoolExecutor(1, initializer=end_with, initargs=(os.getpid(),))
    atexit.register(child.shutdown)  # left to the interpreter's teardown, it prints a traceback
    return child


def _guarded(function: Callable[[A], R], argument: A, environment: dict[str, str]) -> R:
    os.environ.update(environment)  # launchers assign GPUs this way, job by job
    try:
        return function(argument)
    except (Exception, SystemExit) as error:
        if not isinstance(error, PremiaError | OSError):
            traceback.print_exc()
        raise PremiaError(describe(error)) from None  # a plugin's own class may not unpickle


@cache
def end_with(parent: int) -> None:
    """End this process when its parent ends: a killed sweep must not leave jobs running."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
