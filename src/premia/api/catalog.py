"""From names and plain settings to validated components. All instantiation passes here."""

import importlib
import pkgutil
from collections.abc import Mapping
from functools import cache
from typing import Any

from premia.core.component import REGISTRY, Component
from premia.core.errors import ConfigError
from premia.core.validation import suggestion, validated

Spec = Component | str | Mapping[str, Any]
"""A component, its name, or `{"name": ..., key: value}`."""

_PACKAGES = ("data", "models", "uncertainty", "residuals", "risk", "strategies", "studies")


@cache
def load_builtins() -> None:
    """Import the modules that register premia's own components. None imports anything heavy."""
    importlib.import_module("premia.backtest.windows")
    for name in _PACKAGES:
        for module in _modules(f"premia.{name}"):
            importlib.import_module(f"premia.{name}.{module}")


def build(group: str, spec: Spec) -> Any:
    if isinstance(spec, Component):
        if spec.group != group:
            raise ConfigError(f"{type(spec).__name__} is a {spec.group}, not a {group}.")
        return spec
    settings = {"name": spec} if isinstance(spec, str) else spec
    if not isinstance(settings, Mapping) or "name" not in settings:
        raise ConfigError(f"{group} must be a component, a name or a mapping with a name: {spec!r}")
    settings = dict(settings)
    name = str(settings.pop("name"))
    load_builtins()
    if name not in REGISTRY[group] and name in _modules("premia.plugins"):
        try:
            importlib.import_module(f"premia.plugins.{name}")
        except Exception as error:
            raise ConfigError(f"The plugin {name}.py is broken: {error!r}") from error
    if name not in REGISTRY[group]:
        raise ConfigError(f"There is no {group}={name}. {suggestion(name, REGISTRY[group])}")
    prefix = f"strategy.{name}" if group == "strategy" else group
    return validated(REGISTRY[group][name], settings, prefix)


def _modules(package: str) -> list[str]:
    found = pkgutil.iter_modules(importlib.import_module(package).__path__)
    return [module.name for module in found if not module.name.startswith("_")]
