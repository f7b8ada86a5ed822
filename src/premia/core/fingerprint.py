"""Digests of data, settings and code: the cache's keys."""

import os
import re
import site
import sys
from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from functools import cache
from hashlib import file_digest
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np
from pydantic import BaseModel
from xxhash import xxh3_128

PACKAGE = Path(__file__).parent.parent
_SHELL = {"app", "report", "evaluation", "studies", "strategies"}  # cannot change a forecast


def digest(*values: Any) -> str:
    """Of arrays, dataclasses, settings, and the content of any file that they name."""
    hasher = xxh3_128()
    for leaf in _leaves(values):
        if isinstance(leaf, np.ndarray):
            array = np.ascontiguousarray(leaf.astype(str) if leaf.dtype.kind in "OTM" else leaf)
            hasher.update(f"{array.dtype}{array.shape}".encode())
            hasher.update(array.reshape(-1).view(np.uint8).data)
        elif _is_file(leaf):
            with Path(leaf).open("rb") as stream:
                hasher.update(file_digest(stream, xxh3_128).digest())
            hasher.update(repr(leaf if isinstance(leaf, str) else leaf.name).encode())
        else:
            hasher.update(f"{leaf!r};".encode())
    return hasher.hexdigest()


def reads_files(value: Any) -> bool:
    return any(map(_is_file, _leaves(value)))


@cache
def library_digest() -> str:
    """Of premia's estimation code and the versions of everything installed."""
    sources = [p for p in PACKAGE.rglob("*.py") if p.relative_to(PACKAGE).parts[0] not in _SHELL]
    folders = map(Path, [*site.getsitepackages(), site.getusersitepackages()])
    installed = {path.name for folder in folders for path in folder.glob("*.dist-info")}
    return digest(sorted(sources), sorted(installed), sys.version)


def code_digest(module_name: str) -> str:
    """Of a plugin's file, the files beside it that it mentions, and its package if it has one."""
    file = getattr(sys.modules.get(module_name), "__file__", None)
    if file is None or not Path(file).is_file():
        return uuid4().hex  # a notebook's class: good until it is defined again
    if Path(file).is_relative_to(PACKAGE):
        return ""
    files = [Path(file)]
    for source in files:  # grows as it is read
        words = set(re.findall(r"\w+", source.read_text(errors="replace")))
        mentioned = [path for path in sorted(source.parent.iterdir()) if path.stem in words]
        for path in mentioned:
            found = path.rglob("*.py") if (path / "__init__.py").is_file() else [path]
            files += sorted(p for p in found if p.suffix == ".py" and p not in files)
    package = sys.modules.get(module_name.partition(".")[0])
    if package is not None and package.__name__ != "premia" and getattr(package, "__file__", None):
        folders = getattr(package, "__path__", [])
        files += sorted(path for folder in folders for path in Path(folder).rglob("*.py"))
    return digest(files)


def _leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, BaseModel):
        yield type(value).__qualname__, type(value).__module__, getattr(value, "code", "")
        yield from _leaves(dict(value))
    elif is_dataclass(value):
        yield from _leaves({f.name: getattr(value, f.name) for f in fields(value) if f.init})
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


def _is_file(value: Any) -> bool:
    """A path counts even as plain text, so that a plugin's `path: str` is never stale."""
    return isinstance(value, Path | str) and os.path.isfile(value)  # noqa: PTH113 (never raises)
