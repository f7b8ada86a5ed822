"""Numbers by month and asset from a user's file, for components that bring data of their own."""

from pathlib import Path

import pandas as pd

from premia.data.reading.columns import ASSET_NAMES
from premia.data.reading.dates import DATE_NAMES
from premia.data.reading.formats import open_table
from premia.data.reading.rows import read_rows


def read_columns(path: Path, names: list[str], remedy: str = "") -> pd.DataFrame:
    """`date` (the month's first day), `asset` (as text) and `names`, read as `data=file` would."""
    table = open_table(path)
    found = {
        "date": table.require(*DATE_NAMES, remedy="Name the column of dates `date`."),
        "asset": table.require(*ASSET_NAMES, remedy="Name the column of identifiers `asset`."),
    }
    rows = read_rows(table, found | {name: table.require(name, remedy=remedy) for name in names})
    rows.sort()
    keys = {"date": rows["date"].astype("datetime64[s]"), "asset": rows["asset"].astype(str)}
    return pd.DataFrame(keys | {name: rows[name] for name in names})
