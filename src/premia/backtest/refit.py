"""One refit's results, and their form as plain arrays for the cache."""

import json
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from premia.core.arrays import Arrays
from premia.core.forecast import Forecast
from premia.core.lowrank import LowRank

COVARIANCES = ("error", "risk")


@dataclass(frozen=True)
class Refit:
    """The forecasts that one fit makes, a month each, until the next fit."""

    forecasts: list[Forecast]
    summary: dict[str, Any] = field(default_factory=dict)
    importance: dict[str, float] = field(default_factory=dict)
    curves: dict[str, list[float]] = field(default_factory=dict)
    state: Arrays = field(default_factory=dict)

    def __post_init__(self) -> None:
        """Strategies share these arrays with each other and with the cache."""
        for array in self.to_arrays().values():
            array.flags.writeable = False

    def to_arrays(self) -> Arrays:
        notes = [len(self.forecasts), self.summary, self.importance, self.curves]
        arrays = {f"state/{name}": array for name, array in self.state.items()}
        arrays["notes"] = np.array(json.dumps(notes, default=float))
        for index, forecast in enumerate(self.forecasts):
            arrays[f"{index}/mean"] = forecast.mean
            if forecast.exposures is not None:
                arrays[f"{index}/exposures"] = forecast.exposures
            for name in COVARIANCES:
                if (covariance := getattr(forecast, name)) is not None:
                    arrays[f"{index}/{name}/loadings"] = covariance.loadings
                    arrays[f"{index}/{name}/diagonal"] = covariance.diagonal
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        def covariance(prefix: str) -> LowRank | None:
            if f"{prefix}/loadings" not in arrays:
                return None
            return LowRank(arrays[f"{prefix}/loadings"], arrays[f"{prefix}/diagonal"])

        months, summary, importance, curves = json.loads(arrays["notes"].item())
        forecasts = [
            Forecast(
                arrays[f"{index}/mean"],
                covariance(f"{index}/error"),
                covariance(f"{index}/risk"),
                arrays.get(f"{index}/exposures"),
            )
            for index in range(months)
        ]
        state = {k.removeprefix("state/"): v for k, v in arrays.items() if k.startswith("state/")}
        return cls(forecasts, summary, importance, curves, state)
