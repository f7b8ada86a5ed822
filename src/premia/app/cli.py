"""The `premia` command."""

import sys
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

import hydra
from hydra._internal.hydra import Hydra
from hydra._internal.utils import get_args_parser
from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from hydra.utils import get_original_cwd
from omegaconf import DictConfig

from premia.app import sweep
from premia.app.config import CONFIG_PATH, Plan, hydra_session, resolve
from premia.app.discovery import load_plugins
from premia.app.job import Order, execute
from premia.app.terminal import friendly_errors

# Flags that ask Hydra a question instead of running anything.
QUERIES = ("help", "hydra_help", "cfg", "resolve", "info", "shell_completion")


def main() -> None:
    arguments = get_args_parser().parse_intermixed_args()
    with friendly_errors():
        load_plugins()
        if any(getattr(arguments, flag) for flag in QUERIES):
            hydra.main(CONFIG_PATH, "config", version_base="1.3")(_run_alone)()
            return
        folders = [path for path in (arguments.config_path, arguments.config_dir) if path]
        with hydra_session(folders) as session:
            succeeded = _launch(session, arguments)
    if not succeeded:
        sys.exit(1)


def _launch(session: Hydra, arguments: Namespace) -> bool:
    name = arguments.config_name or "config"
    # A job writes .hydra/ itself, once it has locked its folder.
    overrides = [*arguments.overrides, "hydra.output_subdir=null"]
    config = sweep.first_job(session, name, overrides)
    if arguments.multirun or config.hydra.mode == RunMode.MULTIRUN:
        return sweep.run(session, config, overrides)
    session.config_loader.validate_sweep_overrides_legal(  # type: ignore[attr-defined]
        sweep.parse(overrides), RunMode.RUN, from_shell=True
    )
    HydraConfig.instance().set_config(config)  # for ${hydra:...}
    Plan.of(resolve(config))  # a typo must not cost the run that a reused folder holds
    session.run(name, _run_alone, overrides, with_log_configuration=False)
    return True


def _run_alone(config: DictConfig) -> None:
    with friendly_errors():
        execute(replace(Order.current(Path(get_original_cwd())), config=resolve(config)))
