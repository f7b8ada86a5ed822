"""What a run's numbers depend on, beside its config: files, plugins and libraries."""

import platform
import re
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from premia.core.fingerprint import file_checksum, imported_code, input_files

_DISTRIBUTION = re.compile(r"(?P<name>[^-]+)-(?P<version>[^-]+?)(-py.*)?\.(dist|egg)-info")


def inputs(parts: Any) -> dict[str, str]:
    """The checksum of each file that the settings in `parts` name, by its absolute path."""
    return {str(file.resolve()): file_checksum(file) for file in input_files(parts)}


def plugins(parts: Any) -> dict[str, str]:
    """The checksum of the user's code behind the settings in `parts`, by module."""
    return imported_code(parts)


def versions() -> dict[str, str]:
    """Of Python and of every installed library, since a worker or a plugin may use any.

    They are read from the folders' names: opening each one's metadata takes a tenth of a run.
    """
    found: dict[str, str] = {}
    for folder in map(Path, reversed(sys.path)):  # the first on the path is the one imported
        with suppress(OSError):
            for match in filter(None, (_DISTRIBUTION.fullmatch(p.name) for p in folder.iterdir())):
                found[match["name"].lower().replace("_", "-")] = match["version"]
    return {"python": platform.python_version(), **dict(sorted(found.items()))}
