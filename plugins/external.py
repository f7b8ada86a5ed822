"""Someone else's forecasts and standard errors, put through premia's sorts and report."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from premia import api
from premia.api import Capability, DataError, File, Fit, Floats, LowRank, Model, Panel, Window


@api.register("external")
class External(api.FileOptions, Model):
    """A file of `date` (when the forecast is made), `asset`, forecast and, if any, its error.

    Both are monthly decimals. A run's own `forecasts.parquet` has this layout.
    """

    path: File
    """The file of forecasts."""
    forecast: str = "forecast"
    """Its column of forecasts."""
    se: str | None = "se"
    """Its column of standard errors. Without one, the forecasts get the default errors."""
    missing: Literal["error", "median"] = "error"
    """For an asset that the file lacks: stop, or give it the month's median and largest error."""

    @property
    def offers(self) -> frozenset[Capability]:  # type: ignore[override]
        """A column of errors that the user names must exist; `se` need not."""
        path = getattr(self, "path", None)  # a list of options builds this without its settings
        given = _has_se(self, _version(path)) if path and self.se == "se" else self.se
        return frozenset({Capability.FIXED, *([Capability.ERRORS] if given else [])})

    def fit(self, window: Window) -> "Lookup":
        return Lookup(self)

    def validation_loss(self, fit: Fit, validation: Panel) -> float:
        try:
            return super().validation_loss(fit, validation)
        except DataError:  # the file need not reach back to the validation months
            return np.nan


@dataclass(frozen=True)
class Lookup(Fit):
    """Reads each month's forecasts from the file."""

    model: External

    def predict(self, month: Panel) -> Floats:
        return self._values(month, self.model.forecast, fill="median")

    def error(self, month: Panel) -> LowRank:
        """The file's standard errors, taken as uncorrelated."""
        assert self.model.se is not None
        return LowRank.from_variances(self._values(month, self.model.se, fill="max") ** 2)

    def _values(self, month: Panel, column: str, fill: str) -> Floats:
        path, date = self.model.path, month.months[0]
        months = _by_month(self.model, _version(path), column)
        if (given := months.get(pd.Timestamp(date))) is None:
            raise DataError(
                f"{path.name} has no {column} made in {date}. Set split.test_start and "
                "data.end so that the test months are those of the file."
            )
        values = given.reindex(month.asset_names[month.asset].astype(str))
        if values.isna().all() or (values.isna().any() and self.model.missing == "error"):
            raise DataError(
                f"{path.name} has no {column} for asset {values.index[values.isna()][0]} in {date} "
                f"({values.isna().sum()} of {len(values)} assets). Add it, or set "
                "model.missing=median."
            )
        return values.fillna(values.agg(fill)).to_numpy()


def _version(path: Path) -> tuple[int, ...]:
    """Changes when the file, or any in the folder, does."""
    return tuple(file.stat().st_ctime_ns for file in (path, *path.glob("*")))


@lru_cache(maxsize=2)
def _has_se(model: External, version: tuple[int, ...]) -> bool:
    try:
        return bool(api.read_columns(model.path, ["se"], options=model)["se"].notna().any())
    except DataError:  # any other fault comes up again when the forecasts are read
        return False


@lru_cache(maxsize=2)
def _by_month(
    model: External, version: tuple[int, ...], column: str
) -> "dict[object, pd.Series[float]]":
    path = model.path
    remedy = "Name it with model.forecast or model.se."
    frame = api.read_columns(path, [column], remedy, model).dropna()
    if frame[column].abs().median() > 0.1:
        raise DataError(f"{path.name}, column {column!r}, looks like percent. Give decimals.")
    return dict(iter(frame.set_index("asset").groupby("date")[column]))
