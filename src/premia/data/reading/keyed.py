"""Numbers by asset from a user's file, for components that bring data of their own."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from premia.data.options import FileOptions
from premia.data.reading.roles import asset_candidates, choose_asset
from premia.data.reading.rows import read_rows
from premia.data.tables.cells import labels, numbers
from premia.data.tables.dates import find_date
from premia.data.tables.formats import open_table

_NAME_ASSETS = "Name the column of identifiers `asset`."


def read_columns(
    path: Path, names: Sequence[str], remedy: str = "", options: FileOptions | None = None
) -> pd.DataFrame:
    """`date` (the month's first day), `asset` (as text) and `names`, read as `data=file` would."""
    table = open_table(path, options or FileOptions())
    if not (date := find_date(table)):
        raise table.lacks("date", "Name the column of dates `date`.")
    if not (candidates := asset_candidates(table)):
        raise table.lacks("asset", _NAME_ASSETS)
    found = {f"value {name}": table.require(name, remedy=remedy) for name in names}
    rows = read_rows(table, date, {"asset": choose_asset(table, date, candidates)} | found)
    rows.sort()
    keys = {"date": rows["date"].astype("datetime64[s]"), "asset": rows["asset"].astype(str)}
    return pd.DataFrame(keys | {name: rows[f"value {name}"] for name in names})


def read_by_asset(
    path: Path, names: Sequence[str], remedy: str = "", options: FileOptions | None = None
) -> pd.DataFrame:
    """`asset` (as text) and `names`, from a table with one row for each asset and no dates."""
    table = open_table(path, options or FileOptions())
    if not (candidates := asset_candidates(table)):
        raise table.lacks("asset", _NAME_ASSETS)
    found = {name: table.require(name, remedy=remedy) for name in names}
    cells = table.read([candidates[0], *found.values()])
    assets = labels(table, cells[candidates[0]])
    frame = pd.DataFrame({name: numbers(table, cells[column]) for name, column in found.items()})
    repeated = ~assets.isna() & pd.Index(assets).duplicated()
    if (faulty := repeated | (assets.isna() & frame.notna().any(axis=1).to_numpy())).any():
        problem = "the asset is missing or repeated. Give one row for each."
        raise table.fault(candidates[0], int(faulty.argmax()), problem)
    frame.insert(0, "asset", np.asarray(assets.rename_categories(str)))
    return frame[~assets.isna()].reset_index(drop=True)
