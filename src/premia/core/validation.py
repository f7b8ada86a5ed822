"""Settings checked against their schema, with errors that name each wrong key."""

import difflib
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

from pydantic import ValidationError

from premia.core.component import Settings
from premia.core.errors import ConfigError

S = TypeVar("S", bound=Settings)


class UnknownSetting(ConfigError):
    """A key that no setting has, as opposed to a wrong value."""


def validated(schema: type[S], settings: S | Mapping[str, Any] | None, prefix: str) -> S:
    """`settings` as an instance of `schema`, or an error that names each wrong key."""
    try:
        return schema.model_validate({} if settings is None else settings)
    except ValidationError as error:
        faults = []
        for fault in error.errors():
            key = ".".join([prefix, *(part for part in fault["loc"] if isinstance(part, str))])
            key = key.removeprefix(".")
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
        unknown = any(fault["type"] == "extra_forbidden" for fault in error.errors())
        raise (UnknownSetting if unknown else ConfigError)(
            "\n".join(faults) or str(error)
        ) from None


def suggestion(name: str, known: Iterable[str]) -> str:
    """The known name nearest to a mistyped one, or else all of them."""
    known = sorted(known)
    close = difflib.get_close_matches(name, known, n=1)
    return f"Did you mean {close[0]}?" if close else f"Known: {', '.join(known) or 'none'}."
