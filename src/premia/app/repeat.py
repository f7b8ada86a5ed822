"""`premia --repeat FOLDER`: a stored run's config again, and what has changed since."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from hydra.core.config_store import ConfigStore

from premia.api.catalog import build, default
from premia.api.nodes import plain
from premia.api.overrides import parse
from premia.app.config import CheckedJob
from premia.app.order import JobRequest
from premia.core.component import REGISTRY
from premia.core.errors import ConfigError
from premia.store import Run, provenance
from premia.store.run_files import RESULTS

log = logging.getLogger(__name__)

HYDRA_GROUPS = ("hydra/output", "hydra/hydra_logging", "hydra/job_logging")


@dataclass(frozen=True)
class StoredRun:
    """A run that is being repeated."""

    stored: Run

    def primary_config(self, overrides: Sequence[str]) -> str:
        """Hand the stored config to Hydra, less the groups chosen anew, and return its name."""
        if not (config := self.stored.info.config):
            raise ConfigError(f"The run in {self.stored.path} holds no config to repeat.")
        chosen = {override.key_or_group for override in parse(overrides)}
        if spent := sorted(chosen & {"experiment", "trainer"}):
            raise ConfigError(f"A stored config has taken in its {spent[0]}. Change single keys.")
        kept = {key: node for key, node in config.items() if key not in chosen & REGISTRY.keys()}
        # The model comes last, since it may bring a split and strategies.
        groups = [{group: None} for group in sorted(REGISTRY, key="model".__eq__)]
        hydra = [{f"override {group}": default(f"override {group}")} for group in HYDRA_GROUPS]
        # An older run, or one saved from Python, lacks some of the command's keys.
        usual = {key: default(key) for key in ("cache", "threads", "workers", "seed")}
        usual["trainer"] = plain(build("trainer"))
        node = {"defaults": ["_self_", *groups, *hydra], **usual, **kept}
        ConfigStore.instance().store("stored_run", node)
        return "stored_run"

    def before(self, plan: CheckedJob) -> None:
        """Warn of each input, plugin and library that is not what it was."""
        then, read = self.stored.info, plan.provenance()
        same_content = set(read["inputs"].values())  # wherever the files now lie
        changed = [Path(name).name for name, was in then.inputs.items() if was not in same_content]
        changed += [name for name, was in then.plugins.items() if read["plugins"].get(name) != was]
        now = provenance.versions()
        changed += [
            f"{name} ({was}, now {now[name]})"
            for name, was in then.versions.items()
            if now.get(name, was) != was
        ]
        if changed:
            log.warning("Changed since the stored run: %s.", ", ".join(changed))

    def labelled(self, order: JobRequest) -> JobRequest:
        """The job, with the stored run's overrides before its own: they label it in comparisons."""
        by_key = {text.split("=")[0]: text for text in [*self.stored.overrides, *order.overrides]}
        return replace(order, overrides=list(by_key.values()))

    def after(self, repeated: Run) -> None:
        """Say whether the results are the stored run's, byte for byte."""
        then, now = self.stored.info.checksums, repeated.info.checksums
        if compared := [name for name in RESULTS if name in then]:
            differing = [name for name in compared if now.get(name) != then[name]]
            verdict = f"differ in {', '.join(differing)}" if differing else "are identical"
            print(f"The results of this run and of {self.stored.path} {verdict}.")
