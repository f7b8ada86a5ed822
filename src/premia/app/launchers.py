"""Settings that make Hydra's launchers and sweepers right for premia by default."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, cast

from omegaconf import DictConfig, OmegaConf

from premia.api.overrides import text_override
from premia.backtest.ray_cluster import connected
from premia.core.errors import ConfigError


def launcher_kind(config: DictConfig) -> str:
    """The name of the class of Hydra's launcher, such as `BasicLauncher`."""
    return str(config.hydra.launcher._target_).rpartition(".")[2]


@contextmanager
def prepared(config: DictConfig) -> Iterator[list[str]]:
    """Overrides that give each job its cores, unless the user has, and that seed the search."""
    launcher, kind = config.hydra.launcher, launcher_kind(config)
    cores = _count(config, "threads") * _count(config, "workers")
    settings: dict[str, int] = {}
    if kind == "JoblibLauncher" and launcher.n_jobs == -1:
        from joblib import cpu_count

        settings["launcher.n_jobs"] = max(1, cpu_count() // cores)
    if kind in ("SlurmLauncher", "LocalLauncher") and launcher.cpus_per_task is None:
        settings["launcher.cpus_per_task"] = cores
    if kind == "RayLauncher" and "num_cpus" not in launcher.ray.remote:
        settings["launcher.ray.remote.num_cpus"] = cores
    if OmegaConf.select(config.hydra.sweeper, "sampler.seed", default=0) is None:
        settings["sweeper.sampler.seed"] = config.seed
    overrides = [f"++hydra.{key}={value}" for key, value in settings.items()]
    with ExitStack() as stack:
        if kind == "RayLauncher":
            overrides += stack.enter_context(_ray(config))
        yield overrides


def _count(config: DictConfig, key: str) -> int:
    count = config.get(key)
    if count is not None and (not isinstance(count, int) or count < 1):
        raise ConfigError(f"{key} must be a whole number, one or more (got {count!r}).")
    return count or 1


@contextmanager
def _ray(config: DictConfig) -> Iterator[list[str]]:
    """Connect to the cluster that the user names, or else start a private one."""
    settings = config.hydra.launcher.ray
    init = cast(dict[str, Any], OmegaConf.to_container(settings.init, resolve=True))
    address = init.pop("address", None) or os.environ.get("RAY_ADDRESS") or "local"
    overrides = []
    if address == "local":  # the private Ray has a home folder of its own, which jobs must not
        init = {"object_store_memory": 100_000_000, **init}
        overrides.append(text_override("hydra.job.env_set.HOME", str(Path.home())))
    with connected(address, **init):
        yield overrides
