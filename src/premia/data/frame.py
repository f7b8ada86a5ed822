"""A user's own panel, from a DataFrame."""

from typing import TYPE_CHECKING, Any

from premia.core.panel import Panel
from premia.core.validation import validated
from premia.data.options import Layout

if TYPE_CHECKING:
    from premia.data.tables.formats import Input


def is_frame(value: object) -> bool:
    """Whether this is a frame of pandas or polars. Neither is imported to find out."""
    return any(kind.__name__ in ("DataFrame", "LazyFrame") for kind in type(value).__mro__)


def panel_from_frame(frame: "Input", **keys: Any) -> Panel:
    """The raw panel that `data=file` would read from this table, with the same keys and checks.

    `frame` is of pandas or polars, and so may `factors` and `macro` be. None is modified.
    """
    from premia.data.reading.generic import read_panel

    frames: dict[str, list[Input]] = {}
    for key in ("factors", "macro"):
        given = keys.get(key)
        items = given if isinstance(given, list | tuple) else [] if given is None else [given]
        frames[key] = [item for item in items if is_frame(item)]
        keys[key] = [item for item in items if not is_frame(item)]
    return read_panel(frame, validated(Layout, keys, "data"), **frames)
