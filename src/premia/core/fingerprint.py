"""Digests of data, settings and code: the cache's keys."""

import io
import os
import pickle
import re
import sys
from collections.abc import Iterator, Mapping
from dataclasses import is_dataclass
from functools import cache, lru_cache
from hashlib import file_digest
from pathlib import Path
from types import FunctionType
from typing import Any
from uuid import uuid4
from weakref import WeakKeyDictionary

import numpy as np
from pydantic import BaseModel
from xxhash import xxh3_128

from premia.core.code import PACKAGE, edited_since_import, is_local, is_shipped, source_files
from premia.core.values import field_values

_SHELL = {"app", "store", "report", "evaluation", "studies", "strategies"}  # change no forecast
_IMPORT_PATH = re.compile(r"[^\W\d]\w*([.:][^\W\d]\w*)+")
_LITERALS = (type(None), int, float, str, bytes, np.generic)
_LARGE_FILE = 2**24  # bytes; such a file is read again only if the system says that it changed
_anonymous: WeakKeyDictionary[Any, str] = WeakKeyDictionary()


def digest(*values: Any) -> str:
    """Of arrays, dataclasses and settings, and of any file, folder or code that they name."""
    hasher = xxh3_128()
    for leaf in _leaves(values):
        if isinstance(leaf, np.ndarray):
            array = np.ascontiguousarray(leaf.astype(str) if leaf.dtype.kind in "OTM" else leaf)
            hasher.update(f"{array.dtype}{array.shape}".encode())
            hasher.update(array.reshape(-1).view(np.uint8).data)
        elif isinstance(leaf, Path | _Setting):
            hasher.update(f"{_meaning(leaf)!r};".encode())
        elif isinstance(leaf, (*_LITERALS, tuple)):
            hasher.update(f"{leaf!r};".encode())
        else:
            hasher.update(_pickled(leaf))
    return hasher.hexdigest()


def input_files(value: Any) -> list[Path]:
    """The files that settings name, and those in any folder that they give as a `Path`."""
    named = [Path(leaf) for leaf in _leaves(value) if _is_file(leaf)]
    folders = [leaf for leaf in _leaves(value) if isinstance(leaf, Path) and leaf.is_dir()]
    return list(dict.fromkeys([*named, *(file for f in folders for file in _files_in(f))]))


def reads_files(value: Any) -> bool:
    """Whether settings name a file, or a folder with one in it."""
    return bool(input_files(value))


def imported_code(value: Any) -> dict[str, str]:
    """The `code_digest` of each module of the user's that settings come from or name."""
    leaves = list(_leaves(value))
    named = {module: code_digest(module) for module in map(_named_module, leaves) if module}
    own = {leaf[1]: leaf[2] for leaf in leaves if isinstance(leaf, _Class) and leaf[2]}
    return named | own


def has_users_classes(value: Any) -> bool:
    """Whether any of the settings' classes is neither premia's own nor a shipped plugin."""
    classes = [leaf for leaf in _leaves(value) if isinstance(leaf, _Class) and leaf[2]]
    return not all(is_shipped(module) for _, module, _ in classes)


def file_checksum(path: Path) -> str:
    """The XXH3 digest of a file's content, as `xxhsum -H2` prints it."""
    signature = _signature(path)
    read = _checksum if signature[0] > _LARGE_FILE else _checksum.__wrapped__
    return read(path.resolve(), signature)


@cache
def source_digest() -> str:
    """Of premia's estimation code."""
    sources = [p for p in PACKAGE.rglob("*.py") if p.relative_to(PACKAGE).parts[0] not in _SHELL]
    return digest(sorted(sources))


@cache
def library_digest() -> str:
    """Of premia's estimation code, and of everything installed: its version and when it came."""
    folders = [Path(folder) for folder in sys.path if folder.endswith("-packages")]
    records = {path for folder in folders for path in folder.glob("*.dist-info")}
    installed = sorted(f"{path.name} {path.stat().st_mtime_ns}" for path in records)
    return digest(source_digest(), " ".join(installed), sys.version)


def code_digest(module: str) -> str:
    """Of a module's `source_files`; "" for premia's own.

    Code that no file describes gets a digest that never comes again, and so is never reused: a
    notebook's class, or a module that has been edited and not reloaded.
    """
    if not (files := source_files(module)):
        return "" if module.partition(".")[0] == "premia" else uuid4().hex
    checksums = {file: file_checksum(file) for file in files}
    edited = [edited_since_import(spec, checksums[file]) for file, spec in files.items()]
    return uuid4().hex if any(edited) else digest(list(checksums.values()))


def _code_of(settings: BaseModel) -> str:
    """As its class was defined, and as it is now: a helper may have been reloaded in between."""
    defined, module = getattr(settings, "code", ""), type(settings).__module__
    return defined + code_digest(module) if defined and source_files(module) else defined


class _Class(tuple[str, str, str]):
    """The name, module and code of some settings' class."""


class _Setting(str):
    """Text in some settings. It may be a path, so that a plugin's `path: str` is never stale."""


def _leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, BaseModel):
        yield _Class((type(value).__qualname__, type(value).__module__, _code_of(value)))
        yield from (_Setting(x) if type(x) is str else x for x in _leaves(field_values(value)))
    elif is_dataclass(value) and not isinstance(value, type):
        yield (type(value).__qualname__,)
        yield from _leaves(field_values(value))
    elif isinstance(value, Mapping):
        for key, item in value.items():
            yield (key,)
            yield from _leaves(item)
    elif isinstance(value, list | tuple):
        yield len(value)
        for item in value:
            yield from _leaves(item)
    else:
        yield value


def _meaning(text: Path | str) -> tuple[Any, ...]:
    label = text if isinstance(text, str) else text.name
    if _is_file(text):
        return label, file_checksum(Path(text))
    if os.path.isdir(text):  # noqa: PTH112 (never raises)
        return label, [(str(file), _signature(file)) for file in _files_in(Path(text))]
    module = _named_module(text)
    return (str(text),) if module is None else (text, code_digest(module))


def _named_module(leaf: Any) -> str | None:
    """The user's own module behind a class, or behind an import path such as `mine.Regressor`."""
    if isinstance(leaf, type):
        module = leaf.__module__
    elif isinstance(leaf, _Setting) and _IMPORT_PATH.fullmatch(leaf):
        module = leaf.replace(":", ".").rpartition(".")[0]
    else:
        return None
    return module if is_local(module) else None


def _is_file(value: Any) -> bool:
    return isinstance(value, Path | _Setting) and os.path.isfile(value)  # noqa: PTH113 (never raises)


def _files_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.is_file())


def _signature(path: Path) -> tuple[int, ...]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino


@lru_cache
def _checksum(path: Path, signature: tuple[int, ...]) -> str:
    with path.open("rb") as stream:
        return file_digest(stream, xxh3_128).hexdigest()


class _Pickler(pickle.Pickler):
    """Writes a class or a function as its name and a digest of its code. It is never read back."""

    def persistent_id(self, value: Any) -> str | None:
        if not isinstance(value, type | FunctionType):
            return None
        module, name = value.__module__, value.__qualname__
        in_notebook = module == "__main__" and not is_local(module)
        if in_notebook or "<" in name:  # no file tells one closure from another
            return _anonymous.setdefault(value, uuid4().hex)
        return f"{module}.{name} {code_digest(module) if is_local(module) else ''}"


def _pickled(value: Any) -> bytes:
    """Any other object, such as an estimator, whose `repr` need not tell it from another."""
    stream = io.BytesIO()
    try:
        _Pickler(stream).dump(value)
    except (pickle.PicklingError, TypeError, AttributeError):
        return uuid4().bytes
    return stream.getvalue()
