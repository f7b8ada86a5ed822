"""A sweep: Hydra's sweeper and launcher, jobs that cannot harm each other, and the outcomes."""

import math
import os
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from hydra._internal.callbacks import Callbacks
from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.hydra import Hydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override
from hydra.core.plugins import Plugins
from hydra.core.utils import configure_log
from hydra.errors import HydraException
from hydra.types import HydraContext, RunMode
from omegaconf import DictConfig

from premia.app import launchers, terminal, worker
from premia.app.config import resolve
from premia.app.job import Order, execute, record_failure, task_overrides
from premia.app.run_folder import find_runs, lock
from premia.core.errors import ConfigError, PremiaError


@dataclass(frozen=True)
class Task:
    """What a launcher calls for each job, on whichever machine."""

    sweep: str
    cwd: Path
    parent: int | None  # of joblib's workers, which would otherwise outlive it

    def __call__(self, config: DictConfig) -> float:
        """The validation loss, for Optuna. A failure is infinitely bad, and stops no other job."""
        if self.parent and self.parent != os.getpid():
            worker.end_with(self.parent)
        order = Order.current(self.cwd, self.sweep)
        try:
            order = replace(order, config=resolve(config))
            loss = worker.call(execute, order)
        except PremiaError as error:
            terminal.job_failed(order.name, error)
            record_failure(order, error)
            return math.inf
        return math.inf if math.isnan(loss) else loss


def check_overrides(session: Hydra, overrides: Sequence[str], mode: RunMode) -> None:
    """Refuse a sweep without `-m`, and a sweep over Hydra's own keys."""
    ConfigLoaderImpl.validate_sweep_overrides_legal(
        _parse(session, overrides), mode, from_shell=True
    )


def first_job(session: Hydra, name: str, overrides: Sequence[str]) -> DictConfig:
    """The config with each swept key at its first value.

    Hydra's own takes a swept group's default, so refuses `-m model=nn2,nn3 model.dropout=0.1`.
    """
    fixed = [
        choice
        for override in _parse(session, overrides)
        if not override.is_interval_sweep()
        for choice in _choices(override)[:1]
    ]
    return session.compose_config(name, fixed, RunMode.RUN)


def run(session: Hydra, config: DictConfig, overrides: Sequence[str]) -> bool:
    """Run every job and list the outcomes. True if all finished."""
    parsed, name = _parse(session, overrides), config.hydra.job.config_name
    check_overrides(session, overrides, RunMode.MULTIRUN)
    _refuse_nested_sweeps(session, name, parsed)
    config.hydra.overrides.task = [o.input_line for o in parsed if not o.is_hydra_override()]
    folder = Path(config.hydra.sweep.dir).expanduser().resolve()  # workers may start elsewhere
    launchers.set_for_jobs(config, "hydra.sweep.dir", str(folder))
    parent = os.getpid() if launchers.launcher_kind(config) == "JoblibLauncher" else None
    task = Task(f"{folder.name}-{uuid.uuid4().hex[:6]}", Path.cwd(), parent)

    with lock(folder):
        try:
            _sweep(session, config, task)
        except (PremiaError, HydraException):
            raise
        except Exception as error:  # from the launcher or the sweeper: jobs catch their own
            raise PremiaError(f"The sweep stopped. {worker.describe(error)}") from error
        finally:
            runs = find_runs([folder])
            if own := [run for run in runs if run.info.sweep == task.sweep]:
                terminal.show_outcomes(folder, own, older=len(runs) - len(own))
    return all(run.status == "finished" for run in own)


def _sweep(session: Hydra, config: DictConfig, task: Task) -> None:
    """`Hydra.multirun`, on a config that is already composed."""
    name = config.hydra.job.config_name
    configure_log(config.hydra.hydra_logging, config.hydra.verbose)
    callbacks = Callbacks(config)
    callbacks.on_multirun_start(config=config, config_name=name)
    with launchers.prepared(config):
        context = HydraContext(session.config_loader, callbacks)
        sweeper = Plugins.instance().instantiate_sweeper(
            hydra_context=context, task_function=task, config=config
        )
        sweeper.sweep(task_overrides(config.hydra))
    callbacks.on_multirun_end(config=config, config_name=name)


def _parse(session: Hydra, overrides: Sequence[str]) -> list[Override]:
    return OverridesParser.create(session.config_loader).parse_overrides(list(overrides))


def _choices(override: Override) -> list[str]:
    if not override.is_sweep_override():
        return [str(override.input_line)]
    return [f"{override.get_key_element()}={value}" for value in override.sweep_string_iterator()]


def _refuse_nested_sweeps(session: Hydra, name: str, overrides: Sequence[Override]) -> None:
    swept = [o for o in overrides if o.key_or_group == "experiment" and o.is_sweep_override()]
    for choice in (choice for override in swept for choice in _choices(override)):
        if session.compose_config(name, [choice], RunMode.RUN).hydra.sweeper.params:
            raise ConfigError(
                f"{choice} is itself a sweep, which Hydra would drop inside another. "
                f"Run it alone: premia {choice}"
            )
