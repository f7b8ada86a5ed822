"""What a run's numbers depend on, beside its config: files, plugins and libraries."""

import os
import platform
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from premia.core.component import Component, Settings
from premia.store.replacement import checksum

_DISTRIBUTION = re.compile(r"(?P<name>[^-]+)-(?P<version>[^-]+?)(-py.*)?\.(dist|egg)-info")


def inputs(parts: Any) -> dict[str, str]:
    """The checksum of each file that the settings in `parts` name, by its absolute path."""
    names = (part for part in _walk(parts) if isinstance(part, Path | str))
    files = {Path(name).resolve() for name in names if os.path.isfile(name)}  # noqa: PTH113
    return {str(file): checksum(file) for file in sorted(files)}


def plugins(parts: Any) -> dict[str, str]:
    """The checksum of each plugin's code, by its module. Built-in components have none."""
    components = (part for part in _walk(parts) if isinstance(part, Component))
    return {type(part).__module__: part.code for part in components if part.code}


def versions() -> dict[str, str]:
    """Of Python and of every installed library, since a worker or a plugin may use any.

    They are read from the folders' names: opening each one's metadata takes a tenth of a run.
    """
    found: dict[str, str] = {}
    for folder in reversed(sys.path):  # the first on the path is the one that is imported
        with suppress(OSError):
            for match in filter(None, map(_DISTRIBUTION.fullmatch, os.listdir(folder))):  # noqa: PTH208
                found[match["name"].lower().replace("_", "-")] = match["version"]
    return {"python": platform.python_version(), **dict(sorted(found.items()))}


def _walk(value: Any) -> Iterator[Any]:
    yield value
    if isinstance(value, Settings | Mapping):
        value = list(dict(value).values())
    if isinstance(value, list | tuple):
        for item in value:
            yield from _walk(item)
