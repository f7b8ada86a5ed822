"""From command-line overrides to a validated job."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from hydra import version
from hydra._internal.hydra import Hydra
from hydra._internal.utils import create_config_search_path
from hydra.core.global_hydra import GlobalHydra
from hydra.errors import HydraException, OverrideParseException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException
from pydantic import PositiveFloat

from premia.api import Experiment, build
from premia.api.options import store_options
from premia.core.component import REGISTRY, Settings
from premia.core.errors import ConfigError
from premia.core.tracker import Tracker
from premia.core.validation import suggestion, validated
from premia.studies.base import Study

CONFIG_PATH = "pkg://premia.conf"
SHELL_KEYS = ("threads", "cache", "tracker")  # the application's, not the experiment's
EXTRAS = {"launcher/ray": "ray", "launcher/submitit": "slurm", "sweeper/optuna": "optuna"}
QUOTING = (
    "A value with spaces, accents, commas, parentheses, = or ~ needs inner quotes, as in "
    "\"data.path='~/données (1).csv'\"."
)


class CacheSettings(Settings):
    enabled: bool
    dir: Path
    max_gb: PositiveFloat


@dataclass(frozen=True)
class Plan:
    """A job whose settings are known to work together. No data has been read."""

    threads: int
    cache: CacheSettings
    tracker: Tracker
    experiment: Experiment
    study: Study | None  # if set, runs in place of the experiment

    @classmethod
    def of(cls, config: dict[str, Any]) -> Self:
        rest = _without_shell(config)
        study = rest.pop("study", None)
        return cls(
            checked_threads(config.get("threads")),
            validated(CacheSettings, config.get("cache"), "cache"),
            build("tracker", config.get("tracker", "none")),
            Experiment.from_config(rest),
            None if study is None else build("study", study),
        )


def checked_threads(threads: object) -> int:
    if not isinstance(threads, int) or threads < 1:
        raise ConfigError(f"threads must be a whole number, one or more (got {threads!r}).")
    return threads


def compose(overrides: Sequence[str]) -> dict[str, Any]:
    """What `premia OVERRIDES` would hand to `Experiment.from_config`."""
    store_options()
    with hydra_session() as hydra:
        return _without_shell(resolve(hydra.compose_config("config", [*overrides], RunMode.RUN)))


def resolve(config: DictConfig) -> dict[str, Any]:
    """A job's config as plain values."""
    keys = [str(key) for key in config if key != "hydra"]
    with explained():
        values = {
            key: OmegaConf.to_container(value, resolve=True)
            if OmegaConf.is_config(value := config[key])
            else value
            for key in keys
        }
    if missing := list(_missing(values)):
        raise ConfigError(f"Set {' and '.join(f'{key}=...' for key in missing)}")
    return values


@contextmanager
def hydra_session(folders: Sequence[str] = ()) -> Iterator[Hydra]:
    """Hydra, searching the given folders and then premia's own conf."""
    version.setbase("1.3")
    search_path = create_config_search_path(CONFIG_PATH)
    for folder in reversed(folders):
        if not Path(folder).is_dir():
            raise ConfigError(f"There is no config folder {folder}.")
        search_path.prepend("command-line", f"file://{Path(folder).resolve()}")
    try:
        with explained():
            yield Hydra.create_main_hydra2("premia", search_path)
    finally:
        GlobalHydra.instance().clear()


@contextmanager
def explained() -> Iterator[None]:
    """Turn Hydra's and OmegaConf's errors into a ConfigError with advice that works here."""
    try:
        yield
    except OverrideParseException as error:
        raise ConfigError(f"Cannot read the override {error.override}\n{QUOTING}") from error
    except (HydraException, OmegaConfBaseException) as error:
        raise ConfigError(_advice(error)) from error


def _advice(error: Exception) -> str:
    cause = error.__cause__
    message = str(error).partition("Config search path")[0].strip()
    message = message.replace(":\n\t", ": ").replace("\n\t", ", ")  # options on one line
    if unknown := re.match(r"Could not override '([^']+)'\.\nTo append to your config", message):
        # Hydra suggests adding the key with +, which cannot help with a typo.
        key = unknown[1]
        parent = getattr(cause, "parent_node", None)
        known = [str(name) for name in parent or () if name != "hydra"]
        known += [] if "." in key else [*REGISTRY, "experiment"]
        hint = suggestion(str(getattr(cause, "key", key)), set(known))
        if key.count(".") > 1 and "name" not in known:
            hint += f" If this is a free-form mapping, add to it with +{key}=..."
        return f"There is no setting {key}. {hint}"
    for option, extra in EXTRAS.items():
        if f"Could not find 'hydra/{option}" in message:
            return f"{message}\nIf it is not listed, run pip install '.[{extra}]' in your clone."
    return "\n".join(filter(None, [message, str(cause or "")]))


def _without_shell(config: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in config.items() if key not in SHELL_KEYS}


def _missing(values: dict[str, Any], prefix: str = "") -> Iterator[str]:
    for key, value in values.items():
        if isinstance(value, dict):
            yield from _missing(value, f"{prefix}{key}.")
        elif value == "???":
            yield f"{prefix}{key}"
