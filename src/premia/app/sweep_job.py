"""A job of a sweep: its folder among the others, and the record of its failure."""

import itertools
import traceback
from contextlib import chdir, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from premia.api.discovery import load_plugins
from premia.api.resolution import settled
from premia.app import terminal
from premia.app.job import execute, run_info
from premia.app.order import JobRequest
from premia.core.errors import DataError, PremiaError
from premia.store import open_run
from premia.store.run_files import INFO
from premia.store.run_folder import last_attempt
from premia.store.writer import describe, mark_failed

# Two jobs that differ only in these keys write the same results.
PLUMBING = ("cache", "tracker", "workers", "executor")


def run(order: JobRequest) -> float:
    """`execute`, on the config as Hydra merged it. Every failure becomes a PremiaError."""
    try:
        return execute(_placed(_settled(order)))
    except (Exception, SystemExit) as error:
        if not isinstance(error, PremiaError | OSError):
            traceback.print_exc()
        raise PremiaError(describe(error)) from None  # a plugin's own class may not unpickle


def record_failure(order: JobRequest, error: Exception) -> None:
    """Say that the job failed, and mark it so if it was refused or died before it could."""
    terminal.job_failed(order.name, PremiaError(describe(error)))
    with suppress(PremiaError):
        order = _settled(order)
    order = _placed(order)
    with suppress(PremiaError):
        attempt = last_attempt(order.folder)
        if attempt.info.sweep == order.sweep and attempt.status in ("failed", "finished"):
            return
    mark_failed(order.folder, run_info(order), error)


def _settled(order: JobRequest) -> JobRequest:
    with chdir(order.cwd):
        load_plugins(warn=False)  # the command has warned already
        return replace(order, config=settled(order.config, order.overrides))


def _placed(order: JobRequest) -> JobRequest:
    """In Hydra's folder for it, such as `3`; if that holds another job, in `3_2`, `3_3`..."""
    others = (order.folder.with_name(f"{order.folder.name}_{n}") for n in itertools.count(2))
    folders = itertools.chain([order.folder], others)
    return replace(order, folder=next(f for f in folders if not _holds_another(f, order.config)))


def _holds_another(folder: Path, config: dict[str, Any]) -> bool:
    try:
        run = open_run(folder)
    except DataError:
        return (folder / INFO).exists()
    return run.status == "finished" and _essence(run.info.config) != _essence(config)


def _essence(config: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in config.items() if key not in PLUMBING}
