"""A sweep: checked before it starts, with jobs that cannot harm each other, and its outcomes."""

import filecmp
import math
import os
import shutil
import sys
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path

from hydra.core.override_parser.types import Override
from omegaconf import DictConfig

from premia.api.composition import Composer, explained
from premia.api.overrides import MOST_JOBS, choices, parse, text_override
from premia.api.resolution import resolve
from premia.app import launchers, terminal
from premia.app.config import CheckedJob
from premia.app.worker import SweepFunction
from premia.core.errors import ConfigError, PremiaError
from premia.core.validation import UnknownSetting
from premia.store import find_runs
from premia.store.locks import lock
from premia.store.run_folder import last_attempt
from premia.store.writer import describe

SWEEP_LOCK = ".premia-sweep-lease"
_SUMMARIES = ("multirun.yaml", "optimization_results.yaml")  # which Hydra's sweepers overwrite


def first_job(session: Composer, overrides: Sequence[str]) -> DictConfig:
    """The config with each swept key at its first value."""
    return session.compose(_first_choices(parse(overrides, session.loader)))


def checked(session: Composer, config: DictConfig, overrides: Sequence[str]) -> list[str]:
    """The overrides to launch with. A key that one of the jobs lacks stops the sweep here."""
    admitted = session.admitted(overrides)
    parsed = parse(_with_sweepers(config, admitted), session.loader)
    if config.hydra.sweeper._target_.endswith("BasicSweeper"):
        _refuse_endless_grid(parsed)
    _refuse_overruled_axes(session, config, overrides)
    swept = [o for o in parsed if o.is_sweep_override() and session.is_group(o)]
    for override in swept:
        if override.key_or_group == "experiment":
            _refuse_nested_sweeps(session, override)
    others = [[o for o in parsed if o is not override] for override in swept]
    jobs = [
        [*_first_choices(rest), choice]
        for override, rest in zip(swept, others, strict=True)
        for choice in choices(override)
    ]
    for job in jobs or [_first_choices(parsed)]:
        _refuse_unknown_settings(session.compose(job), job)
    return admitted


@contextmanager
def launching(
    config: DictConfig, overrides: Sequence[str]
) -> Iterator[tuple[SweepFunction, list[str]]]:
    """The task and the overrides of Hydra's keys for a sweep. At the end, lists the outcomes.

    It exits with status 1 unless every job finished.
    """
    with explained():
        folder = Path(config.hydra.sweep.dir).expanduser().resolve()  # workers may start elsewhere
    parsed = parse(_with_sweepers(config, overrides))
    swept = tuple(override.key_or_group for override in parsed if override.is_sweep_override())
    parent = os.getpid() if launchers.launcher_kind(config) == "JoblibLauncher" else None
    task = SweepFunction(f"{folder.name}-{uuid.uuid4().hex[:6]}", swept, Path.cwd(), parent)
    with lock(folder, SWEEP_LOCK), _keeping_summaries(folder):
        try:
            with launchers.prepared(config) as settings:
                yield task, [*settings, text_override("hydra.sweep.dir", str(folder))]
        except PremiaError:
            raise
        except Exception as error:  # from the launcher or the sweeper: jobs catch their own
            raise PremiaError(f"The sweep stopped. {describe(error)}") from error
        finally:
            finished = _show_outcomes(folder, task.sweep)
    if not finished:
        sys.exit(1)


@contextmanager
def _keeping_summaries(folder: Path) -> Iterator[None]:
    """An earlier sweep's summary stays under a dated name, unless this sweep leaves it the same."""
    earlier = [folder / name for name in _SUMMARIES if (folder / name).is_file()]
    stamp = f"earlier_{datetime.now():%Y-%m-%d_%H-%M-%S_%f}"
    copies = {file: shutil.copy2(file, folder / f"{stamp}_{file.name}") for file in earlier}
    try:
        yield
    finally:
        for file, copy in copies.items():
            if file.is_file() and filecmp.cmp(file, copy, shallow=False):
                Path(copy).unlink()


def _show_outcomes(folder: Path, sweep: str) -> bool:
    runs, own = find_runs([folder]), []
    for run in runs:
        with suppress(PremiaError):  # an older run's damage is no outcome of this sweep
            own += [job for job in [last_attempt(run.path)] if job.info.sweep == sweep]
    if own:
        terminal.show_outcomes(folder, own, older=len(runs) - len(own))
    return bool(own) and all(run.status == "finished" for run in own)


def _with_sweepers(config: DictConfig, overrides: Sequence[str]) -> list[str]:
    """The overrides, after those of `hydra.sweeper.params` that they do not replace."""
    given = {override.key_or_group for override in parse(overrides)}
    params = config.hydra.sweeper.get("params") or {}
    own = [f"{key}={values}" for key, values in params.items() if key.lstrip("+") not in given]
    return [*own, *overrides]


def _first_choices(overrides: Sequence[Override]) -> list[str]:
    return [choice for override in overrides for choice in choices(override, most=1)]


def _refuse_unknown_settings(config: DictConfig, overrides: Sequence[str]) -> None:
    try:
        CheckedJob.of(resolve(config, overrides))
    except UnknownSetting:
        raise
    except ConfigError:
        pass  # any other fault costs only its own job


def _refuse_endless_grid(overrides: Sequence[Override]) -> None:
    for override in overrides:
        if override.is_interval_sweep():
            raise ConfigError(f"{override.input_line} needs hydra/sweeper=optuna.")
        if not choices(override, most=1):
            raise ConfigError(f"{override.input_line} gives no value.")
    if math.prod(len(choices(override)) for override in overrides) > MOST_JOBS:
        raise ConfigError(f"A sweep can have at most {MOST_JOBS:,} jobs. Split it into several.")


def _refuse_overruled_axes(session: Composer, config: DictConfig, overrides: Sequence[str]) -> None:
    """An experiment may sweep a group by way of another, as `allena_model` sweeps `model`.

    Choosing `model` would then repeat one job under several labels.
    """
    given = [o.key_or_group for o in parse(overrides) if session.is_group(o)]
    axes = parse(_with_sweepers(config, overrides), session.loader)[: -len(overrides) or None]
    for axis in (o for o in axes if o.is_sweep_override() and "/" in o.key_or_group):
        picked = [session.compose([choice]).hydra.runtime.choices for choice in choices(axis)]
        for group in given:
            if len({str(options.get(group)) for options in picked}) == len(picked) > 1:
                raise ConfigError(
                    f"This experiment chooses each job's {group} by {axis.input_line}. "
                    f"Give that key the values that you want, in the place of {group}=..."
                )


def _refuse_nested_sweeps(session: Composer, experiments: Override) -> None:
    for choice in choices(experiments):
        if session.compose([choice]).hydra.sweeper.get("params"):
            raise ConfigError(
                f"{choice} is itself a sweep, which Hydra would drop inside another. "
                f"Run it alone: premia {choice}"
            )
