"""Short names for runs, made from their overrides, without folders or addresses."""

import getpass
import os
import re
import socket
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import PureWindowsPath
from typing import Any

# These change where or how fast a run goes, or what it is called; never what it finds.
PLUMBING = ("hydra", "tracker", "cache", "threads", "workers", "executor", "name")
LONGEST = 60  # characters in a name
ADDRESS = re.compile(r"\w+://.+|[\w.-]+:\d{2,5}|\d+(\.\d+){3}")
PATH = re.compile(r"[/\\~].*|\.\.?[/\\].*|\w:[/\\].*|.+[/\\].*\.[A-Za-z]\w*")
PLACE_KEY = re.compile(r"(.*[._])?(path|dir|dirpath|folder|file|filename)")
HOST_KEY = re.compile(r"(.*[._])?(address|host|hostname|url)")


def flattened(config: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested settings by their dotted keys."""
    flat: dict[str, Any] = {}
    for key, value in config.items():
        if isinstance(value, Mapping):
            flat |= flattened(value, f"{prefix}{key}.")
        else:
            flat[f"{prefix}{key}"] = value
    return flat


def is_plumbing(key: str) -> bool:
    """Whether a dotted key leaves a run's results as they are."""
    return re.split(r"[./]", key)[0] in PLUMBING


def overridden(overrides: Iterable[str]) -> dict[str, str]:
    """Key -> value, for the overrides that can change a run's results."""
    settings = {}
    for override in overrides:
        key, _, value = override.partition("=")
        settings[key.lstrip("+~")] = "removed" if key.startswith("~") else value.strip("'\"")
    return {key: value for key, value in settings.items() if not is_plumbing(key)}


def placeless(key: str, value: str) -> str:
    """A setting's value; but of a path only its last part, and of an address nothing."""
    if HOST_KEY.fullmatch(key) or ADDRESS.fullmatch(value):
        return "(address)"
    in_a_folder = re.search(r"[/\\]", value) and os.path.lexists(value)  # unlike the ratio b/m
    if not (PLACE_KEY.fullmatch(key) or PATH.fullmatch(value) or in_a_folder):
        return value
    name = PureWindowsPath(value).name  # which takes either slash
    for word in _personal_words():
        name = re.sub(rf"(?<![^\W_]){re.escape(word)}(?![^\W_])", "x", name, flags=re.IGNORECASE)
    return name


def short_name(settings: Mapping[str, str]) -> str:
    """Such as `model=nn3 data.path=us.csv`. Where that is long, keys keep only their last part."""
    values = {key: _short_value(key, value) for key, value in settings.items()}
    name = " ".join(f"{key.rpartition('/')[2]}={value}" for key, value in values.items())
    if len(name) > LONGEST:
        name = " ".join(f"{re.split('[./]', key)[-1]}={value}" for key, value in values.items())
    return name


def _short_value(key: str, value: str) -> str:
    if value.startswith(("[", "{")):
        return re.sub(r"[^][{},'\"]+", lambda item: _short_value(key, item[0].strip()), value)
    if re.fullmatch(r"-?\d*\.\d{7,}(e-?\d+)?", value):  # as a search proposes them
        return f"{float(value):.4g}"
    return placeless(key, value)


def _personal_words() -> list[str]:
    words = [socket.gethostname()]
    with suppress(OSError, KeyError):  # a container's user may have no name
        words.append(getpass.getuser())
    return words
