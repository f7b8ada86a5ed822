"""Finds plugins, and makes every registered component an option that Hydra can see."""

import importlib
import logging
import pkgutil
import sys
import traceback
from collections.abc import Callable
from functools import cache, partial
from importlib import metadata, resources
from pathlib import Path
from typing import Any

from hydra.core.config_store import ConfigStore
from omegaconf import MISSING, OmegaConf
from pydantic import BaseModel
from pydantic_core import to_jsonable_python

import premia.app.trackers  # registers the built-in trackers
import premia.plugins
from premia.api import load_builtins
from premia.core.component import REGISTRY, Component

log = logging.getLogger(__name__)

PACKAGE = "premia.plugins"  # also the entry-point group
_SHIPPED = list(premia.plugins.__path__)
_imported: dict[Path, bytes] | None = None  # ./plugins as it was when last imported


def load_plugins(warn: bool = True) -> None:
    """Register built-in, shipped, installed and ./plugins components.

    Call it in every job: a worker may be new, or hold a plugin that has since been edited.
    """
    global _imported
    load_builtins()
    folder = Path.cwd() / "plugins"
    sources = {path: path.read_bytes() for path in folder.rglob("*.py") if path.is_file()}
    if sources == _imported:
        return
    if _imported is not None:
        _forget_folder_plugins()
    _imported = sources
    # Searched first, so that a local file replaces the shipped one of its name.
    premia.plugins.__path__[:] = [str(folder), *_SHIPPED]
    importlib.invalidate_caches()
    loaders: dict[str, Callable[[], object]] = {
        f"plugins/{module.name}.py": partial(_import_source, f"{PACKAGE}.{module.name}")
        for module in pkgutil.iter_modules(premia.plugins.__path__)
        if not module.name.startswith("_")
    }
    loaders |= {f"{point.name} ({point.value})": point.load for point in _entry_points()}
    for label, load in loaders.items():
        if (error := _attempt(load)) and warn:
            log.warning("The plugin %s is broken and was skipped. %s", label, error)
    _store_nodes()


def default_node(component: type[Component]) -> dict[str, Any]:
    """The config that `group=name` selects: what the component's YAML file would hold."""
    node = {"name": component.name, **_defaults(component)}
    if "trainer" in node:
        node["trainer"] = "${trainer}"
    return {component.name: node} if component.group == "strategy" else node


def _defaults(schema: type[BaseModel]) -> dict[str, Any]:
    return {
        key: MISSING
        if field.is_required()
        else to_jsonable_python(field.get_default(call_default_factory=True))
        for key, field in schema.model_fields.items()
    }


def _attempt(load: Callable[[], object]) -> str | None:
    """Import a plugin. If it is broken, undo what it registered and say what went wrong."""
    before = _components()
    try:
        load()
        for component in _components() - before:
            OmegaConf.create(default_node(component))  # its defaults must fit in a config
    except (Exception, SystemExit) as error:
        for component in _components() - before:
            del REGISTRY[component.group][component.name]
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f" ({f.filename}, line {f.lineno})" for f in frames if f.name == "<module>"]
        return f"{type(error).__name__}: {error}{''.join(lines[:1])}"
    return None


def _components() -> set[type[Component]]:
    return {component for options in REGISTRY.values() for component in options.values()}


def _import_source(module: str) -> None:
    """Leave no bytecode: Python would take it for current after a same-size edit in one second."""
    setting, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        importlib.import_module(module)
    finally:
        sys.dont_write_bytecode = setting


@cache
def _entry_points() -> metadata.EntryPoints:
    return metadata.entry_points(group=PACKAGE)


def _forget_folder_plugins() -> None:
    for component in _components():
        if component.__module__.startswith(f"{PACKAGE}."):
            del REGISTRY[component.group][component.name]
    for name in [name for name in sys.modules if name.startswith(f"{PACKAGE}.")]:
        del sys.modules[name]
        vars(premia.plugins).pop(name.removeprefix(f"{PACKAGE}."), None)


def _store_nodes() -> None:
    conf = resources.files("premia.conf")
    for group, options in REGISTRY.items():
        for name, component in options.items():
            if not (conf / group / f"{name}.yaml").is_file():
                node = default_node(component)
                ConfigStore.instance().store(name, node, group, provider=component.__module__)
