"""From names and plain settings to validated components. All instantiation passes here."""

import pkgutil
from collections.abc import Mapping
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import yaml

from premia.api.discovery import load_builtins, load_plugins, no_such_option
from premia.core.component import REGISTRY, SECTIONS, TARGET, Component, Settings, followed_key
from premia.core.errors import ConfigError
from premia.core.validation import suggestion, validated

__all__ = ["Spec", "build", "choose", "default", "linked", "load_builtins", "presets", "run_keys"]

Spec = Component | str | Mapping[str, Any]
"""A component, its name, `{"name": ..., key: value}` or `{"_target_": "package.Class", ...}`."""

# Found without importing it, which would bring in Hydra.
CONF = Path(find_spec("premia.conf").origin).parent  # type: ignore[arg-type, union-attr]


def build(group: str, spec: Spec | Settings | None = None) -> Any:
    """The component or section of `group` that `spec` describes; None gives a run's default.

    Raises `ConfigError` for an unknown name, key or value.

    Examples
    --------
    >>> build("model", "ridge").name
    'ridge'
    >>> build("split", {"name": "rolling", "train": 60}).train
    60
    >>> build("model", "rigde")
    Traceback (most recent call last):
    premia.core.errors.ConfigError: There is no model=rigde. Did you mean ridge?
    """
    load_builtins()
    if group in SECTIONS:
        settings: Any = _section_preset(group, spec) if isinstance(spec, str) else spec
        return validated(SECTIONS[group], settings, group)
    if isinstance(spec, Component):
        if spec.group != group:
            raise ConfigError(f"{type(spec).__name__} is a {spec.group}, not a {group}.")
        return spec
    component, settings = choose(group, default(group) if spec is None else spec)
    prefix = f"strategy.{component.name}" if group == "strategy" else group
    return validated(component, settings, prefix)


def choose(group: str, spec: Any) -> tuple[type[Component], dict[str, Any]]:
    """The class that `spec` names, and the settings that it gives. `_target_` outranks `name`."""
    settings = {"name": spec} if isinstance(spec, str) else spec
    if not isinstance(settings, Mapping) or not {"name", TARGET} & settings.keys():
        raise ConfigError(f"{group} must be a component, a name or a mapping with a name: {spec!r}")
    settings = dict(settings)
    name = str(settings.pop("name", ""))
    if TARGET in settings:
        return _imported(group, str(settings.pop(TARGET))), settings
    load_builtins()
    if name not in REGISTRY[group] or REGISTRY[group][name].code:
        load_plugins()
    if name in REGISTRY[group]:
        return REGISTRY[group][name], settings
    if name in presets(group):
        base, changes = _preset(group, name)
        changes = changes.get(base, changes) if group == "strategy" else changes
        return choose(group, {"name": base, **changes, **settings})
    raise ConfigError(no_such_option(group, name, [*REGISTRY[group], *presets(group)]))


def default(key: str) -> Any:
    """What a run takes for a group or a top-level key that is not given: see conf/config.yaml."""
    return _run_defaults()[key]


def run_keys() -> list[str]:
    """The top-level keys of a run's config."""
    return [key for key in (*_run_defaults(), *SECTIONS) if not key.startswith("override ")]


def presets(group: str) -> list[str]:
    """The names of the files in conf/GROUP, each an option with some settings changed."""
    files = (CONF / group).iterdir() if (CONF / group).is_dir() else ()
    return sorted(file.name.removesuffix(".yaml") for file in files if file.name.endswith(".yaml"))


def linked(parts: dict[str, Any]) -> dict[str, Any]:
    """A run's built parts, by key, with each unset `SameAs` field given the value it follows."""

    def link(value: Any) -> Any:
        if isinstance(value, Settings):
            changes = {}
            for key, field in type(value).model_fields.items():
                own = getattr(value, key)
                followed = None if key in value.model_fields_set else followed_key(field)
                new = link(own) if followed is None else _select(parts, followed, own)
                if new is not own:
                    changes[key] = new
            return value.model_copy(update=changes) if changes else value
        if isinstance(value, dict) and _all_settings(list(value.values())):
            return {key: link(item) for key, item in value.items()}
        if isinstance(value, tuple) and _all_settings(list(value)):
            return tuple(map(link, value))
        return value

    return {key: link(part) for key, part in parts.items()}


def _all_settings(items: list[Any]) -> bool:
    return bool(items) and all(isinstance(item, Settings) for item in items)


def _select(root: Any, dotted: str, otherwise: Any) -> Any:
    for key in dotted.split("."):
        children = dict(root) if isinstance(root, Mapping | Settings) else {}
        if key not in children:
            return otherwise
        root = children[key]
    return root


def _imported(group: str, target: str) -> type[Component]:
    load_plugins()  # makes the files in ./plugins importable as premia.plugins.NAME
    try:
        found = pkgutil.resolve_name(target)
    except (ImportError, AttributeError, ValueError, SyntaxError) as error:
        raise ConfigError(f"{group}.{TARGET}={target} cannot be imported: {error}") from error
    is_component = isinstance(found, type) and issubclass(found, Component)
    if not is_component or getattr(found, "group", None) != group:
        raise ConfigError(f"{group}.{TARGET}={target} is not a class of premia's group {group}.")
    return found  # type: ignore[no-any-return]


def _preset(group: str, name: str) -> tuple[str, dict[str, Any]]:
    """The option on which a preset builds, and what it changes."""
    changes = yaml.safe_load((CONF / group / f"{name}.yaml").read_text("utf-8"))
    return changes.pop("defaults")[0], changes


def _section_preset(group: str, name: str) -> dict[str, Any]:
    if name not in presets(group):
        raise ConfigError(f"There is no {group}={name}. {suggestion(name, presets(group))}")
    return _preset(group, name)[1]


@cache
def _run_defaults() -> dict[str, Any]:
    keys: dict[str, Any] = yaml.safe_load((CONF / "config.yaml").read_text("utf-8"))
    for entry in keys.pop("defaults"):
        keys |= entry if isinstance(entry, dict) else {}
    return keys
