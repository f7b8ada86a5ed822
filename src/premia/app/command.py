"""What `premia` does with its arguments: answer a question, run a job, or run a sweep."""

import sys
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from hydra._internal.hydra import Hydra
from hydra._internal.utils import get_args_parser
from hydra.core.hydra_config import HydraConfig
from hydra.core.object_type import ObjectType
from hydra.types import RunMode
from hydra.utils import get_original_cwd
from omegaconf import DictConfig, OmegaConf

from premia.api.options import store_options
from premia.app import sweep
from premia.app.config import Plan, hydra_session, resolve
from premia.app.job import Order, execute
from premia.app.launchers import text_override
from premia.app.terminal import friendly_errors

HELP = """\
Risk premiums with standard errors, and portfolios on top.

  premia                                     simulated data, lasso, five sorts
  premia data=file data.path=panel.parquet data.returns=excess
  premia model=nn3 'strategy=[hl,cmve]'      choose components
  premia -m model=ols,lasso seed=1,2         a sweep
  premia -m ... hydra/launcher=joblib        in parallel; or ray, submitit_slurm
  premia model=nn3 --help                    the settings of another choice

== Groups (group=option) ==

{groups}

== Settings (key=value) ==

{settings}
See also premia-compare, premia-check, premia-dashboard and premia --hydra-help."""


def run() -> None:
    parser = get_args_parser()
    arguments = parser.parse_intermixed_args()
    name, overrides = arguments.config_name or "config", arguments.overrides
    folders = [path for path in (arguments.config_path, arguments.config_dir) if path]
    with friendly_errors(), hydra_session(folders) as session:
        store_options()
        if arguments.help:
            print(_help(session, sweep.first_job(session, name, overrides)))
        elif arguments.hydra_help:
            session.hydra_help(name, parser, arguments)
        elif arguments.cfg:
            session.show_cfg(name, overrides, arguments.cfg, arguments.package, arguments.resolve)
        elif arguments.info:
            session.show_info(arguments.info, name, overrides)
        elif arguments.shell_completion:
            session.shell_completion(name, overrides)
        elif arguments.resolve or arguments.experimental_rerun:
            parser.error("--resolve needs --cfg, and a rerun is just the same command again")
        elif not _launch(session, name, arguments):
            sys.exit(1)


def _launch(session: Hydra, name: str, arguments: Namespace) -> bool:
    # A job writes .hydra/ itself, once it has locked its folder.
    overrides = [*arguments.overrides, "hydra.output_subdir=null"]
    config = sweep.first_job(session, name, overrides)
    if arguments.multirun or config.hydra.mode == RunMode.MULTIRUN:
        return sweep.run(session, config, overrides)
    sweep.check_overrides(session, overrides, RunMode.RUN)
    HydraConfig.instance().set_config(config)  # for ${hydra:...}
    Plan.of(resolve(config))  # a typo must not cost the run that a reused folder holds
    overrides.append(text_override("hydra.run.dir", str(Path(config.hydra.run.dir).expanduser())))
    session.run(name, _run_alone, overrides, with_log_configuration=False)
    return True


def _run_alone(config: DictConfig) -> None:
    with friendly_errors():
        execute(replace(Order.current(Path(get_original_cwd())), config=resolve(config)))


def _help(session: Hydra, config: DictConfig) -> str:
    """Hydra's own help copies its whole store for each group it lists, which takes seconds."""
    options = session.config_loader.repository.get_group_options  # type: ignore[attr-defined]
    groups = [
        f"{group}: {', '.join(names)}"
        for group in options("", ObjectType.GROUP)
        if group != "hydra" and (names := options(group, ObjectType.CONFIG))
    ]
    settings = OmegaConf.masked_copy(config, [str(key) for key in config if key != "hydra"])
    return HELP.format(groups="\n".join(groups), settings=OmegaConf.to_yaml(settings))
