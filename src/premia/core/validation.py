"""Settings checked against their schema, with errors that name each wrong key."""

import difflib
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from premia.core.component import REGISTRY, Component, Settings
from premia.core.errors import ConfigError

S = TypeVar("S", bound=Settings)


class UnknownSetting(ConfigError):
    """A key that no setting has, as opposed to a wrong value."""


def validated(schema: type[S], settings: S | Mapping[str, Any] | None, prefix: str) -> S:
    """`settings` as an instance of `schema`, or an error that names each wrong key."""
    try:
        return schema.model_validate({} if settings is None else settings)
    except ValidationError as error:
        faults = error.errors()
        if len(faults) > 1:  # a list whose items are all refused is also called too short
            faults = [fault for fault in faults if fault["type"] != "too_short"]
        message = "\n".join(_in_words(fault, schema, prefix) for fault in faults) or str(error)
        unknown = any(fault["type"] == "extra_forbidden" for fault in faults)
        raise (UnknownSetting if unknown else ConfigError)(message) from None


def _in_words(fault: ErrorDetails, schema: type[Settings], prefix: str) -> str:
    place = fault["loc"]
    key = ".".join([prefix, *(part for part in place if isinstance(part, str))]).removeprefix(".")
    match fault["type"]:
        case "extra_forbidden":
            hint = _hint(str(place[0]), schema) if len(place) == 1 else ""
            return f"There is no setting {key}. {hint}"
        case "missing":
            return f"Set {key}=..."
        case "value_error":
            return f"{key}: {fault['msg'].removeprefix('Value error, ')}"
    return f"{key}: {fault['msg']} (got {fault['input']!r})"


def _hint(key: str, schema: type[Settings]) -> str:
    """The options of the same group that have this key, or else the nearest key of this one."""
    if issubclass(schema, Component):
        group, options = schema.group, REGISTRY[schema.group]
        if owners := sorted(name for name in options if key in options[name].model_fields):
            return f"It belongs to {group}={' or '.join(owners)}, not to {group}={schema.name}."
    return suggestion(key, schema.model_fields)


def suggestion(name: str, known: Iterable[str]) -> str:
    """The known name nearest to a mistyped one, or else all of them."""
    known = sorted(known)
    close = difflib.get_close_matches(name, known, n=1)
    return f"Did you mean {close[0]}?" if close else f"Known: {', '.join(known) or 'none'}."
