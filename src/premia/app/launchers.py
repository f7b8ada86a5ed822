"""Settings that make Hydra's launchers and sweepers right for premia by default."""

import os
import site
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any, cast

from hydra.core.override_parser.types import Quote, QuotedString
from hydra.core.utils import env_override
from omegaconf import DictConfig, OmegaConf, open_dict

from premia.app.config import checked_threads

# Even with its statistics off, Ray asks cloud metadata addresses where it runs, unless it finds
# a cluster config in the home folder, and listens on every interface, unless told it is alone.
PRIVATE_RAY = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
}


def text_override(key: str, value: str) -> str:
    return f"++{key}={QuotedString(value, Quote.single).with_quotes()}"


def set_for_jobs(config: DictConfig, key: str, value: str) -> None:
    """Set one of Hydra's keys for the sweep and for its jobs, which compose their own configs."""
    with open_dict(config):
        OmegaConf.update(config, key, value)
    config.hydra.overrides.hydra.append(text_override(key, value))


def launcher_kind(config: DictConfig) -> str:
    return str(config.hydra.launcher._target_).rpartition(".")[2]


@contextmanager
def prepared(config: DictConfig) -> Iterator[None]:
    """Give each job `threads` cores, where the user has not said otherwise, and seed the search."""
    launcher, sweeper = config.hydra.launcher, config.hydra.sweeper
    threads = checked_threads(config.threads)
    kind = launcher_kind(config)
    if kind == "JoblibLauncher" and launcher.n_jobs == -1:
        from joblib import cpu_count

        launcher.n_jobs = max(1, cpu_count() // threads)
    if kind in ("SlurmLauncher", "LocalLauncher") and launcher.cpus_per_task is None:
        launcher.cpus_per_task = threads
    if OmegaConf.select(sweeper, "sampler.seed", default=0) is None:
        sweeper.sampler.seed = config.seed
    with _ray(config) if kind == "RayLauncher" else nullcontext():
        yield


@contextmanager
def _ray(config: DictConfig) -> Iterator[None]:
    """Connect to the cluster that the user names, or else start a private one."""
    settings = config.hydra.launcher.ray
    with open_dict(settings):
        settings.remote.setdefault("num_cpus", config.threads)
    init = cast(dict[str, Any], OmegaConf.to_container(settings.init, resolve=True))
    address = init.pop("address", None) or os.environ.get("RAY_ADDRESS") or "local"
    if address == "local":
        init = {"include_dashboard": False, "object_store_memory": 100_000_000, **init}
    with _private_ray(config) if address == "local" else nullcontext():
        import ray  # reads the environment on import

        ray.init(address, **init)
        try:
            yield
        finally:
            ray.shutdown()


@contextmanager
def _private_ray(config: DictConfig) -> Iterator[None]:
    set_for_jobs(config, "hydra.job.env_set.HOME", str(Path.home()))
    packages = site.getuserbase()
    with tempfile.TemporaryDirectory() as home:
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        with env_override({**PRIVATE_RAY, "HOME": home, "PYTHONUSERBASE": packages}):
            yield
