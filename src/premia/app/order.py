"""A job as plain values, which can be sent to another process."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, cast

from hydra.core.hydra_config import HydraConfig
from omegaconf import OmegaConf


@dataclass(frozen=True)
class JobRequest:
    """All that a job needs from Hydra."""

    config: dict[str, Any]
    overrides: list[str]
    folder: Path
    cwd: Path  # where the command was typed: relative paths and ./plugins start here
    sweep: str | None
    swept: tuple[str, ...]  # the keys that vary between the sweep's jobs
    parallel: bool  # whether other jobs run at the same time

    @classmethod
    def current(cls, cwd: Path, sweep: str | None = None, swept: tuple[str, ...] = ()) -> Self:
        """The job that Hydra is running, without its config."""
        hydra = HydraConfig.get()
        serial = sweep is None or hydra.launcher._target_.endswith("BasicLauncher")
        overrides = [text.removeprefix("++") for text in typed_overrides(hydra.overrides)[0]]
        return cls({}, overrides, Path(hydra.runtime.output_dir), cwd, sweep, swept, not serial)

    @property
    def name(self) -> str:
        """The job's overrides, on one line."""
        return " ".join(self.overrides) or "defaults"


def typed_overrides(overrides: Any) -> tuple[list[str], list[str]]:
    """The job's and Hydra's, as typed: reading the lists would resolve any `${...}` in them."""
    lists = cast(dict[str, list[str]], OmegaConf.to_container(overrides, resolve=False))
    return lists["task"], lists["hydra"]
