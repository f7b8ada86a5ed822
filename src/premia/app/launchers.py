"""Settings that make Hydra's launchers and sweepers right for premia by default."""

import os
import site
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, cast

from hydra.core.utils import env_override
from omegaconf import DictConfig, OmegaConf

from premia.api.overrides import text_override
from premia.app.config import checked_threads

# Even with its statistics off, Ray asks cloud metadata addresses where it runs, unless it finds
# a cluster config in the home folder, and listens on every interface, unless told it is alone.
PRIVATE_RAY = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
}


def launcher_kind(config: DictConfig) -> str:
    return str(config.hydra.launcher._target_).rpartition(".")[2]


@contextmanager
def prepared(config: DictConfig) -> Iterator[list[str]]:
    """Overrides that give each job its cores, unless the user has, and that seed the search."""
    launcher, kind = config.hydra.launcher, launcher_kind(config)
    cores = checked_threads(config.threads)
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


@contextmanager
def _ray(config: DictConfig) -> Iterator[list[str]]:
    """Connect to the cluster that the user names, or else start a private one."""
    settings = config.hydra.launcher.ray
    init = cast(dict[str, Any], OmegaConf.to_container(settings.init, resolve=True))
    address = init.pop("address", None) or os.environ.get("RAY_ADDRESS") or "local"
    if address == "local":
        init = {"include_dashboard": False, "object_store_memory": 100_000_000, **init}
    with ExitStack() as stack:
        overrides = stack.enter_context(_private_ray()) if address == "local" else []
        import ray  # reads the environment on import

        ray.init(address, **init)
        try:
            yield overrides
        finally:
            ray.shutdown()


@contextmanager
def _private_ray() -> Iterator[list[str]]:
    own_home = text_override("hydra.job.env_set.HOME", str(Path.home()))
    packages = site.getuserbase()
    with tempfile.TemporaryDirectory() as home:
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        with env_override({**PRIVATE_RAY, "HOME": home, "PYTHONUSERBASE": packages}):
            yield [own_home]
