"""Which source files a user's code depends on, found from its import statements."""

import ast
import site
import struct
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec, resolve_name
from pathlib import Path

PACKAGE = Path(__file__).parent.parent
_PLUGINS = "premia.plugins"
_CHECKSUM = "premia_checksum"
_IMPORTERS = {"import_module", "__import__", "resolve_name"}


def source_files(module: str) -> dict[Path, ModuleSpec]:
    """A module's file, and those of all that it imports, but for installed libraries and premia.

    Imports inside functions count. Nothing is imported to find them.
    """
    pending = [spec for spec in _specs(module) if not _is_premia(spec)][-1:]
    files: dict[Path, ModuleSpec] = {}

    def own(spec: ModuleSpec) -> bool:
        """An installed plugin may be mended in place, so its own package is followed too."""
        return not _is_premia(spec) and spec.name.partition(".")[0] == module.partition(".")[0]

    while pending:
        spec = pending.pop()
        if not spec.has_location or (file := Path(str(spec.origin))) in files:
            continue
        files[file] = spec
        if file.suffix == ".py" and file.is_file():
            for name in [spec.parent or "", *_imports(file.read_bytes(), spec.parent or "")]:
                pending += [found for found in _specs(name) if _is_local(found) or own(found)]
    return {file: files[file] for file in sorted(files) if file.is_file()}


def edited_since_import(spec: ModuleSpec, checksum: str) -> bool:
    """Whether this process runs other code for a module than its file, of this checksum, holds."""
    if getattr(sys.modules.get(spec.name), "__spec__", None) is not spec:
        return False
    # A reload makes a new spec. On first sight of one, its bytecode tells which file it was.
    notes = vars(spec)
    if _CHECKSUM not in notes:
        notes[_CHECKSUM] = None if _bytecode_is_older(spec) else checksum
    return bool(notes[_CHECKSUM] != checksum)


def is_local(module: str) -> bool:
    """Whether the module's package is the user's own, so that no version number describes it."""
    return any(map(_is_local, _specs(module)))


def is_shipped(module: str) -> bool:
    """Whether the module is one of the plugins that come with premia."""
    if not module.startswith(f"{_PLUGINS}."):
        return False
    *_, package, plugin = _specs(module)
    return Path(str(plugin.origin)).parent == Path(str(package.origin)).parent


def _bytecode_is_older(spec: ModuleSpec) -> bool:
    """By the source's time and size, which a bytecode file's header holds (PEP 552)."""
    if sys.dont_write_bytecode or not spec.cached or not Path(spec.cached).is_file():
        return False
    flags, time, size = struct.unpack_from("<3I", Path(spec.cached).read_bytes().ljust(16), 4)
    source = Path(str(spec.origin)).stat()
    return not flags and (time, size) != (int(source.st_mtime) % 2**32, source.st_size)


def _specs(dotted: str) -> Iterator[ModuleSpec]:
    """Of each package on the way to `dotted`, and of itself, as far as they exist."""
    parts, folders = dotted.split("."), None
    for depth in range(1, len(parts) + 1):
        name, spec = ".".join(parts[:depth]), None
        if (loaded := sys.modules.get(name)) is not None:
            spec, folders = getattr(loaded, "__spec__", None), vars(loaded).get("__path__")
            if spec is None and (file := getattr(loaded, "__file__", None)):  # a script
                spec = ModuleSpec(name, None, origin=file)
                spec.has_location = True
        elif depth == 1 or folders:
            with suppress(ImportError, ValueError, KeyError):
                spec = PathFinder.find_spec(name, list(folders)) if folders else find_spec(name)
            folders = spec and spec.submodule_search_locations
        if spec is None:
            return
        yield spec


def _is_premia(spec: ModuleSpec) -> bool:
    return spec.name.partition(".")[0] == "premia" and not spec.name.startswith(f"{_PLUGINS}.")


def _is_local(spec: ModuleSpec) -> bool:
    if not spec.has_location or _is_premia(spec):
        return False
    return not str(spec.origin).startswith(_library_folders())


@cache
def _library_folders() -> tuple[str, ...]:
    on_path = [folder for folder in sys.path if folder.endswith(("site-packages", "dist-packages"))]
    return (sysconfig.get_path("stdlib"), site.getusersitepackages(), *on_path)


@cache
def _imports(source: bytes, package: str) -> list[str]:
    """Every name that may be a module: `from a import b` gives a.b, whatever b is."""
    names: list[str] = []
    with suppress(SyntaxError, ValueError):  # importing it will say so
        for node in ast.walk(ast.parse(source)):
            match node:
                case ast.Import(names=aliases):
                    names += [alias.name for alias in aliases]
                case ast.ImportFrom(module=module, names=aliases, level=level):
                    with suppress(ImportError):
                        base = resolve_name("." * level + (module or ""), package)
                        names += [f"{base}.{alias.name}" for alias in aliases]
                case ast.Call(
                    func=ast.Name(id=called) | ast.Attribute(attr=called),
                    args=[ast.Constant(value=str(name)), *_],
                ) if called in _IMPORTERS:
                    names.append(name.replace(":", "."))
    return names
