"""A user's own panel, from a DataFrame."""

from typing import Any

import pandas as pd

from premia.core.panel import Panel
from premia.core.validation import validated
from premia.data.options import Layout


def panel_from_frame(frame: pd.DataFrame, **keys: Any) -> Panel:
    """The raw panel that `data=file` would read from this table, with the same keys and checks.

    `factors` and `macro` may be DataFrames too. No DataFrame is modified.
    """
    from premia.data.reading.formats import open_table
    from premia.data.reading.generic import read_panel

    frames: dict[str, list[pd.DataFrame]] = {}
    for key in ("factors", "macro"):
        given = keys.get(key)
        items = given if isinstance(given, list | tuple) else [] if given is None else [given]
        frames[key] = [item for item in items if isinstance(item, pd.DataFrame)]
        keys[key] = [item for item in items if not isinstance(item, pd.DataFrame)]
    return read_panel(open_table(frame), validated(Layout, keys, "data"), **frames)
