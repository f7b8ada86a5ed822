"""A job's config as validated parts."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from pydantic import PositiveFloat

from premia.api import Experiment, build, composition
from premia.api.catalog import default
from premia.backtest.cache import DiskCache, WriteBehind
from premia.core.component import Settings
from premia.core.services import Cache
from premia.core.tracker import Tracker
from premia.core.validation import validated
from premia.store import provenance
from premia.studies.base import Study

SHELL_KEYS = ("cache", "tracker")  # the application's, not the experiment's


class CacheSettings(Settings):
    """The keys `cache.*`, whose defaults and meanings stand in conf/config.yaml."""

    enabled: bool
    dir: Path
    max_gb: PositiveFloat

    @contextmanager
    def opened(self) -> Iterator[tuple[Cache | None, dict[str, int]]]:
        """The cache, if it is enabled, and its hits and misses, which are filled in at the end."""
        disk = DiskCache(self.dir.expanduser().resolve(), self.max_gb * 1e9)
        counts: dict[str, int] = {}
        with closing(WriteBehind(disk)) as cache:
            yield cache if self.enabled else None, counts
        counts.update(hits=disk.hits, misses=disk.misses)


@dataclass(frozen=True)
class CheckedJob:
    """A job whose settings are known to work together. No data has been read."""

    cache: CacheSettings
    tracker: Tracker
    experiment: Experiment
    study: Study | None  # if set, runs in place of the experiment

    @classmethod
    def of(cls, config: dict[str, Any]) -> Self:
        """From a job's resolved config."""
        rest = _without_shell(config)
        study = rest.pop("study", None)
        return cls(
            validated(CacheSettings, config.get("cache", default("cache")), "cache"),
            build("tracker", config.get("tracker", "none")),
            Experiment.from_config(rest),
            None if study is None else build("study", study),
        )

    def provenance(self) -> dict[str, dict[str, str]]:
        """The checksums of the `inputs` and of the `plugins` on which the results depend."""
        simulation = self.study is not None and not self.study.uses_experiment
        parts = [self.study] if simulation else [self.study, *vars(self.experiment).values()]
        return {"inputs": provenance.inputs(parts), "plugins": provenance.plugins(parts)}


def compose(overrides: Sequence[str]) -> dict[str, Any]:
    """What `premia OVERRIDES` would hand to `Experiment.from_config`."""
    return _without_shell(composition.compose(overrides))


def _without_shell(config: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in config.items() if key not in SHELL_KEYS}
