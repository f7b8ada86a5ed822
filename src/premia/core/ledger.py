"""Tables that grow by a few rows a month, and become DataFrames once at the end."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

_SCALARS = (float, int, str, np.generic)


class Ledger:
    """Named tables. Those given in `headers` exist even if they get no rows."""

    def __init__(self, **headers: list[str]) -> None:
        self._headers = headers
        self._chunks: defaultdict[str, list[Mapping[str, Any]]] = defaultdict(list)

    def add(self, table: str, /, **columns: Any) -> None:
        """Add rows. Arrays have equal lengths, and a scalar is repeated to match them."""
        self._chunks[table].append(columns)

    def frames(self) -> dict[str, pd.DataFrame]:
        """Each table, by name."""
        empty = {name: pd.DataFrame(columns=header) for name, header in self._headers.items()}
        return empty | {name: _concatenated(chunks) for name, chunks in self._chunks.items()}


def _concatenated(chunks: list[Mapping[str, Any]]) -> pd.DataFrame:
    lengths = [next((len(v) for v in chunk.values() if _has_rows(v)), 1) for chunk in chunks]
    columns: dict[str, Any] = {}
    for key in dict.fromkeys(key for chunk in chunks for key in chunk):
        values = [chunk.get(key, np.nan) for chunk in chunks]
        if all(isinstance(value, _SCALARS) for value in values):
            columns[key] = pd.Index(np.array(values)).repeat(lengths)
        else:
            parts = zip(values, lengths, strict=True)
            columns[key] = np.concatenate([_with_length(v, length) for v, length in parts])
    return pd.DataFrame(columns, copy=False)


def _has_rows(value: Any) -> bool:
    return not isinstance(value, _SCALARS) and np.ndim(value) > 0


def _with_length(value: Any, length: int) -> Any:
    array = np.asarray(value)
    return array if array.shape == (length,) else np.broadcast_to(array, length)
