"""From names and plain settings to validated components. All instantiation passes here."""

import difflib
import importlib
import pkgutil
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any, TypeVar

from pydantic import ValidationError

from premia.core.component import REGISTRY, Component, Settings
from premia.core.errors import ConfigError

S = TypeVar("S", bound=Settings)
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


def validated(schema: type[S], settings: S | Mapping[str, Any] | None, prefix: str) -> S:
    """`settings` as an instance of `schema`, or an error that names each wrong key."""
    try:
        return schema.model_validate({} if settings is None else settings)
    except ValidationError as error:
        faults = []
        for fault in error.errors():
            key = ".".join([prefix, *(part for part in fault["loc"] if isinstance(part, str))])
            if fault["type"] == "extra_forbidden":
                hint = suggestion(str(fault["loc"][-1]), schema.model_fields)
                faults.append(
                    f"There is no setting {key}. {hint if len(fault['loc']) == 1 else ''}"
                )
            elif fault["type"] == "missing":
                faults.append(f"Set {key}=...")
            elif fault["type"] != "too_short" or error.error_count() == 1:
                given = f" (got {fault['input']!r})" if fault["type"] != "value_error" else ""
                faults.append(f"{key}: {fault['msg'].removeprefix('Value error, ')}{given}")
        raise ConfigError("\n".join(faults) or str(error)) from None


def suggestion(name: str, known: Iterable[str]) -> str:
    known = sorted(known)
    close = difflib.get_close_matches(name, known, n=1)
    return f"Did you mean {close[0]}?" if close else f"Known: {', '.join(known) or 'none'}."


def _modules(package: str) -> list[str]:
    found = pkgutil.iter_modules(importlib.import_module(package).__path__)
    return [module.name for module in found if not module.name.startswith("_")]
