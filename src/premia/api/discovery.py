"""Finds components: premia's own, installed packages', and the files in ./plugins."""

import importlib
import logging
import pkgutil
import sys
import traceback
from collections.abc import Callable, Iterable
from functools import cache, partial
from importlib import metadata
from pathlib import Path

import premia.plugins
from premia.api.nodes import option_node
from premia.core.component import REGISTRY, Component
from premia.core.validation import suggestion

log = logging.getLogger(__name__)

PACKAGE = "premia.plugins"  # also the entry-point group
# Every module of these is imported, so none of them may import anything heavy.
_BUILTIN_PACKAGES = (
    "data",
    "models",
    "uncertainty",
    "residuals",
    "risk",
    "strategies",
    "backtest",
    "studies",
)
_SHIPPED = list(premia.plugins.__path__)
_imported: dict[Path, bytes] | None = None  # ./plugins as it was when last imported
_added_paths: list[str] = []  # to sys.path
_broken: dict[str, str] = {}  # what went wrong, by plugin


@cache
def load_builtins() -> None:
    """Import the modules that register premia's own components."""
    for package in (f"premia.{name}" for name in _BUILTIN_PACKAGES):
        for module in _modules(importlib.import_module(package).__path__):
            importlib.import_module(f"{package}.{module}")
    importlib.import_module("premia.app.trackers")


def load_plugins(warn: bool = True) -> None:
    """Register built-in, shipped, installed and ./plugins components. A broken one is skipped.

    The working folder and its plugins become importable, after all that is installed.
    Call it in every job: a worker may be new, or hold a plugin that has since been edited.
    """
    global _imported
    load_builtins()
    folder = Path.cwd() / "plugins"
    sources = {path: path.read_bytes() for path in folder.rglob("*.py") if path.is_file()}
    _make_importable(folder.parent, folder)
    if sources == _imported:
        return
    if _imported is not None:
        _forget_folder_plugins()
    _imported = sources
    # Searched first, so that a local file replaces the shipped one of its name.
    premia.plugins.__path__[:] = [str(folder), *_SHIPPED]
    importlib.invalidate_caches()
    _broken.clear()
    for name in _modules(premia.plugins.__path__):
        _load(name, f"plugins/{name}.py", partial(_import_source, f"{PACKAGE}.{name}"))
    for point in _entry_points():
        _load(point.name, f"{point.name} ({point.value})", point.load)
    for fault in _broken.values() if warn else ():
        log.warning(fault)


def no_such_option(group: str, name: str, known: Iterable[str]) -> str:
    """The message for an unknown option. Any plugin that was skipped may have held it."""
    skipped = [_broken[name]] if name in _broken else list(_broken.values())
    lines = [f"There is no {group}={name}. {suggestion(name, known)}"]
    if skipped:
        lines += ["It may be in a plugin that failed to import.", *skipped]
    return "\n".join(lines)


def _load(name: str, label: str, load: Callable[[], object]) -> None:
    """Import a plugin. If it is broken, undo what it registered and keep what went wrong."""
    before = _components()
    try:
        load()
        for component in _components() - before:
            option_node(component)  # its defaults must fit in a config
    except (Exception, SystemExit) as error:
        for component in _components() - before:
            del REGISTRY[component.group][component.name]
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f" ({f.filename}, line {f.lineno})" for f in frames if f.name == "<module>"]
        reason = f"{type(error).__name__}: {error}{''.join(lines[:1])}"
        _broken[name] = f"The plugin {label} is broken and was skipped. {reason}"


def _make_importable(*folders: Path) -> None:
    """In the place of the last working folder's."""
    sys.path[:] = [path for path in sys.path if path not in _added_paths]
    # The shipped plugins bear the names of libraries, such as lightgbm, and must not pose as them.
    _added_paths[:] = [path for path in map(str, folders) if path not in [*sys.path, *_SHIPPED]]
    sys.path += _added_paths


def _modules(folders: Iterable[str]) -> list[str]:
    return [found.name for found in pkgutil.iter_modules(folders) if found.name[0] != "_"]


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
