"""From overrides to a job's config, through Hydra's Compose API."""

import importlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import hydra
from hydra.core.config_loader import ConfigLoader
from hydra.core.config_search_path import ConfigSearchPath
from hydra.core.global_hydra import GlobalHydra
from hydra.core.object_type import ObjectType
from hydra.core.override_parser.types import Override, OverrideType
from hydra.core.plugins import Plugins
from hydra.errors import ConfigCompositionException, HydraException, MissingConfigException
from hydra.plugins.search_path_plugin import SearchPathPlugin
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import ConfigAttributeError, ConfigKeyError, OmegaConfBaseException
from yaml import YAMLError

from premia.api.discovery import no_such_option
from premia.api.options import store_options
from premia.api.overrides import parse, refuse_sweeps
from premia.api.resolution import resolve
from premia.core.errors import ConfigError

CONFIG_MODULE, VERSION_BASE = "premia.conf", "1.3"
EXTRAS = {"launcher/ray": "ray", "launcher/submitit": "slurm", "sweeper/optuna": "optuna"}
_ABSENT = object()
_COMPOSING = (HydraException, OmegaConfBaseException, YAMLError, ValueError)


def compose(overrides: Sequence[str] = (), folders: Sequence[Path | str] = ()) -> dict[str, Any]:
    """The config of `premia OVERRIDES`, as plain values. `folders` are as `--config-dir`.

    An experiment that is a sweep has no one config, and is refused unless the overrides give
    every key that it sweeps.
    """
    with searching(folders), composer() as session:
        config = session.compose(overrides)
    given = {override.key_or_group for override in parse(overrides)}
    swept = config.hydra.sweeper.get("params") or {}
    if missing := [
        f"{key}={values}" for key, values in swept.items() if key.strip("+") not in given
    ]:
        raise ConfigError(
            f"This experiment is a sweep over {' '.join(missing)}. "
            "Run it with the premia command, or choose one value of each."
        )
    return resolve(config, overrides)


@dataclass(frozen=True)
class Composer:
    """Composes configs from one primary config. Get it from `composer`."""

    name: str
    loader: ConfigLoader

    def compose(self, overrides: Sequence[str]) -> DictConfig:
        """One job's config, with its `hydra` node."""
        refuse_sweeps(overrides)
        with explained():
            try:
                return hydra.compose(self.name, list(overrides), return_hydra_config=True)
            except ConfigCompositionException as error:
                if not isinstance(error.__cause__, ConfigAttributeError | ConfigKeyError):
                    raise
            return hydra.compose(self.name, self.admitted(overrides), return_hydra_config=True)

    def admitted(self, overrides: Sequence[str]) -> list[str]:
        """The overrides, with `++` before each that sets a key that Hydra would not find.

        The classes then judge those keys. They can name the nearest setting, and they know
        free-form mappings and the keys of a group that is swept, as Hydra does not.
        """
        parsed = parse(overrides)
        fixed = [
            str(o.input_line) for o in parsed if self.is_group(o) and not o.is_sweep_override()
        ]
        with explained():
            base = hydra.compose(self.name, fixed)

        def is_new(override: Override) -> bool:
            key, value = override.key_or_group, override.value()
            changes = override.type == OverrideType.CHANGE and not override.is_hydra_override()
            found = OmegaConf.select(base, key, default=_ABSENT, throw_on_resolution_failure=False)
            return (
                changes
                and not self.is_group(override)
                and (found is _ABSENT or isinstance(value, dict))
            )

        return [f"{'++' if is_new(o) else ''}{o.input_line}" for o in parsed]

    def is_group(self, override: Override) -> bool:
        """Whether the override chooses an option, as opposed to setting a value."""
        named = any(source.is_group(override.key_or_group) for source in self.loader.get_sources())
        return named and not isinstance(override.value(), dict)

    def listed(self, group: str, kind: ObjectType) -> list[str]:
        """The options or the subgroups of a group; "" is the root."""
        sources = [source for source in self.loader.get_sources() if source.is_group(group)]
        return sorted({name for source in sources for name in source.list(group, kind)})


@contextmanager
def composer(name: str = "config") -> Iterator[Composer]:
    """Hydra on premia's configs. A Hydra app that calls this gets its own back afterwards."""
    callers = GlobalHydra.instance().hydra
    GlobalHydra.instance().clear()
    try:
        with hydra.initialize_config_module(CONFIG_MODULE, "premia", VERSION_BASE):
            yield Composer(name, GlobalHydra.instance().config_loader())
    finally:
        GlobalHydra.instance().hydra = callers


class _UserFolders(SearchPathPlugin):
    """Hydra searches `--config-dir` last, and would pass over a user's file that has our name."""

    folders: ClassVar[list[Path]] = []

    def manipulate_search_path(self, search_path: ConfigSearchPath) -> None:
        for folder in reversed(self.folders):
            search_path.prepend("command-line", f"file://{folder}")


@contextmanager
def searching(folders: Sequence[Path | str] = ()) -> Iterator[None]:
    """Within it, Hydra finds every component as an option, and the files in `folders` first."""
    paths = [Path(folder).expanduser().resolve() for folder in folders]
    if missing := [path for path in paths if not path.is_dir()]:
        raise ConfigError(f"There is no config folder {missing[0]}.")
    importlib.import_module(CONFIG_MODULE)  # first, since importing it stores every option
    store_options(paths)
    Plugins.instance().register(_UserFolders)
    _UserFolders.folders = paths
    try:
        yield
    finally:
        _UserFolders.folders = []


@contextmanager
def explained(kinds: tuple[type[Exception], ...] = _COMPOSING) -> Iterator[None]:
    """Turn these kinds of error, by default all that composing can raise, into a ConfigError."""
    try:
        yield
    except MissingConfigException as error:
        raise ConfigError(_no_such_option(error)) from error
    except kinds as error:
        reasons = filter(None, [str(error), str(error.__cause__ or "")])
        raise ConfigError("\n".join(reasons)) from error


def _no_such_option(error: MissingConfigException) -> str:
    path = error.missing_cfg_file or ""
    group, _, name = path.rpartition("/")
    if not (group and error.options):
        return f"There is no config {path}."
    message = no_such_option(group, name, error.options)
    if message.endswith("?"):  # any other hint lists the options already, or has a likelier cause
        message += f"\nThe options are {', '.join(error.options)}."
    for option, extra in EXTRAS.items():
        if path.startswith(f"hydra/{option}"):
            return f"{message}\nIf it is not listed, run pip install '.[{extra}]' in your clone."
    return message
