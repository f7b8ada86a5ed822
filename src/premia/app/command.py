"""What `premia` does with its arguments: answer a question, run a job, or run a sweep.

The first job is composed and checked here, so that a mistake writes nothing. `hydra.main` then
does the launching.
"""

import argparse
import os
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from importlib import metadata
from pathlib import Path
from typing import Any

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.core.utils import env_override
from hydra.errors import HydraException
from hydra.types import RunMode
from omegaconf import DictConfig

from premia.api.composition import CONFIG_MODULE, VERSION_BASE, composer, explained, searching
from premia.api.overrides import refuse_sweeps, text_override
from premia.api.resolution import resolve
from premia.app import repeat, sweep
from premia.app.config import CheckedJob
from premia.app.help import help_page
from premia.app.job import execute
from premia.app.order import JobRequest, typed_overrides
from premia.app.terminal import friendly_errors
from premia.store import open_run

# A job writes .hydra/ itself, with its results.
NO_HYDRA_FILES = "hydra.output_subdir=null"
FULL_ERROR = "HYDRA_FULL_ERROR"
QUESTIONS = ("cfg", "info", "hydra_help", "shell_completion")  # that Hydra answers


def run() -> None:
    """Act on `sys.argv`."""
    arguments = _parser().parse_intermixed_args()
    folders = [path for path in (arguments.config_path, arguments.config_dir) if path]
    with friendly_errors(), searching(folders):
        earlier = repeat.StoredRun(open_run(arguments.repeat)) if arguments.repeat else None
        name = earlier.primary_config(arguments.overrides) if earlier else arguments.config_name
        if arguments.help:
            with composer(name) as session:
                print(help_page(session, sweep.first_job(session, arguments.overrides)))
        elif arguments.resolve or any(getattr(arguments, question) for question in QUESTIONS):
            _ask_hydra(name, arguments)
        else:
            _launch(name, arguments.overrides, arguments.multirun, earlier)


def _launch(
    name: str, overrides: list[str], multirun: bool, earlier: repeat.StoredRun | None
) -> None:
    with composer(name) as session:
        config = sweep.first_job(session, overrides)
        if multirun := multirun or config.hydra.mode == RunMode.MULTIRUN:
            overrides = sweep.checked(session, config, overrides)
    if multirun:
        with sweep.launching(config, overrides) as (task, settings):
            _hydra_main(name, task, ["--multirun", *overrides, *settings, NO_HYDRA_FILES])
    else:
        refuse_sweeps(overrides)
        _run_alone(name, config, earlier)


def _run_alone(name: str, config: DictConfig, earlier: repeat.StoredRun | None) -> None:
    HydraConfig.instance().set_config(config)  # for ${hydra:...}
    with explained():
        folder = Path(config.hydra.run.dir).expanduser()
    own, hydras = typed_overrides(config.hydra.overrides)
    resolved, cwd = resolve(config, own), Path.cwd()
    plan, full_error = CheckedJob.of(resolved), os.environ.get(FULL_ERROR, "")
    if earlier:
        earlier.before(plan)

    def task(_: DictConfig) -> None:
        order = replace(JobRequest.current(cwd), config=resolved)
        # Caught here, before Hydra can add a line of its own to the message.
        with env_override({FULL_ERROR: full_error}), friendly_errors():
            execute(earlier.labelled(order) if earlier else order)

    where = text_override("hydra.run.dir", str(folder))
    _hydra_main(name, task, [*own, *hydras, where, NO_HYDRA_FILES])
    if earlier:
        earlier.after(open_run(folder))


def _hydra_main(name: str, task: Callable[[DictConfig], Any], arguments: Sequence[str]) -> None:
    """Hydra's app on these arguments. Its errors are raised, not printed."""
    app = hydra.main(f"pkg://{CONFIG_MODULE}", name, VERSION_BASE)(task)
    typed, sys.argv = sys.argv, ["premia", *arguments]
    try:
        with env_override({FULL_ERROR: "1"}), explained((HydraException,)):
            app()
    finally:
        sys.argv = typed


def _ask_hydra(name: str, arguments: argparse.Namespace) -> None:
    overrides, flags = arguments.overrides, []
    for key in (*QUESTIONS, "package", "resolve"):
        if value := getattr(arguments, key):
            flags.append(f"--{key.replace('_', '-')}" + ("" if value is True else f"={value}"))
    if not arguments.shell_completion:  # whose arguments are no overrides
        with composer(name) as session:
            overrides = session.admitted(overrides)
    with explained():
        _hydra_main(name, lambda _: None, [*flags, *overrides])


def _parser() -> argparse.ArgumentParser:
    """Hydra's flags, and `--repeat`."""
    parser = argparse.ArgumentParser(prog="premia", usage="premia --help", add_help=False)
    parser.add_argument("overrides", nargs="*")
    parser.add_argument("--help", "-h", action="store_true")
    parser.add_argument(
        "--version", action="version", version=f"premia {metadata.version('premia')}"
    )
    parser.add_argument("--repeat", type=Path)
    parser.add_argument("--config-name", "-cn", default="config")
    parser.add_argument("--config-path", "-cp")
    parser.add_argument("--config-dir", "-cd")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--multirun", "-m", action="store_true")
    mode.add_argument("--run", "-r", action="store_true")
    parser.add_argument("--cfg", "-c", choices=["job", "hydra", "all"])
    parser.add_argument("--package", "-p")
    parser.add_argument("--resolve", action="store_true")
    parser.add_argument("--info", "-i", nargs="?", const="all")
    parser.add_argument("--hydra-help", action="store_true")
    parser.add_argument("--shell-completion", "-sc", action="store_true")
    return parser
