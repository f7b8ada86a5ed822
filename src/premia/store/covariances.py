"""A run's covariances: one file `covariances/DATE.npz` a month, of plain arrays.

Each holds `assets` and `mean`; `exposures` if the model has factors; and, for each of `error` and
`risk` that the run has, `NAME_loadings` (assets x k) and `NAME_diagonal`, which stand for the
matrix `loadings @ loadings.T + diag(diagonal)`.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from premia.core.errors import DataError
from premia.core.fingerprint import file_checksum
from premia.core.forecast import Forecast
from premia.core.lowrank import LowRank
from premia.core.snapshot import Snapshot

FOLDER = "covariances"
MATRICES = ("error", "risk")


def write_covariances(folder: Path, snapshots: Mapping[pd.Timestamp, Snapshot]) -> None:
    """Into the run folder `folder`."""
    for date, snapshot in snapshots.items():
        forecast = snapshot.forecast
        # Through a list, names that are Python objects become an array that needs no pickle.
        arrays: dict[str, Any] = {"assets": np.array(snapshot.assets.tolist())}
        arrays["mean"] = forecast.mean
        if forecast.exposures is not None:
            arrays["exposures"] = forecast.exposures
        for name in MATRICES:
            if (matrix := getattr(forecast, name)) is not None:
                arrays[f"{name}_loadings"] = np.ascontiguousarray(matrix.loadings)
                arrays[f"{name}_diagonal"] = matrix.diagonal
        (folder / FOLDER).mkdir(exist_ok=True)
        np.savez(folder / _name(date), **arrays)


@dataclass(frozen=True, eq=False)
class StoredCovariances(Mapping[pd.Timestamp, Snapshot]):
    """Reads a month when it is asked for, since all months together may not fit in memory."""

    folder: Path
    checksums: Mapping[str, str]  # of the run's files

    def __iter__(self) -> Iterator[pd.Timestamp]:
        files = (Path(name) for name in sorted(self.checksums))
        return (pd.Timestamp(file.stem) for file in files if file.parent.name == FOLDER)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __contains__(self, date: object) -> bool:
        return isinstance(date, pd.Timestamp) and _name(date) in self.checksums

    def __getitem__(self, date: pd.Timestamp) -> Snapshot:
        if date not in self:
            raise KeyError(date)
        path = self.folder / _name(date)
        if not path.is_file() or file_checksum(path) != self.checksums[_name(date)]:
            raise DataError(f"{path} is damaged, or has been replaced since the run was opened.")
        with np.load(path, allow_pickle=False) as arrays:
            error, risk = (_matrix(arrays, name) for name in MATRICES)
            forecast = Forecast(arrays["mean"], error, risk, arrays.get("exposures"))
            return Snapshot(date, arrays["assets"], forecast)


def _name(date: pd.Timestamp) -> str:
    return f"{FOLDER}/{date:%Y-%m-%d}.npz"


def _matrix(arrays: Mapping[str, Any], name: str) -> LowRank | None:
    if f"{name}_loadings" not in arrays:
        return None
    return LowRank(arrays[f"{name}_loadings"], arrays[f"{name}_diagonal"])
