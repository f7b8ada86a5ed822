"""How forecasts and portfolios fare when they are acted on late."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from premia.core.arrays import Floats, Ints
from premia.core.panel import Panel

DELAYS = (0, 1, 2, 3, 6, 12)
"""In months."""


@dataclass(frozen=True)
class _Formed:
    assets: Ints
    forecast: Floats
    weights: dict[str, Floats]


class Decay:
    """Call `rows` with every month, in order."""

    def __init__(self, assets: int) -> None:
        self._assets = assets
        self._past: deque[_Formed] = deque(maxlen=max(DELAYS) + 1)

    def rows(
        self, month: Panel, forecast: Floats, weights: dict[str, Floats], returns: Floats | None
    ) -> Iterator[tuple[str, dict[str, Any]]]:
        """This month's rows of the tables `decay` and `delayed_returns`.

        An old portfolio earns nothing on the assets that have left since.
        """
        self._past.appendleft(_Formed(month.asset, forecast, weights))
        if returns is None:
            return
        assert month.realized is not None
        current = np.full((3, self._assets), np.nan)
        current[:, month.asset] = forecast, month.realized, returns
        for delay in (delay for delay in DELAYS if delay < len(self._past)):
            old = self._past[delay]
            newer, realized, earned = current.take(old.assets, axis=1)
            persistence, _ = _regression(old.forecast, newer)
            correlation, slope = _regression(old.forecast, realized)
            scores = {"persistence": persistence, "correlation": correlation, "slope": slope}
            yield "decay", {"delay": delay, **scores}
            if old.weights:
                earned = np.nan_to_num(earned)
                late = {"portfolio": list(old.weights), "delay": delay}
                yield "delayed_returns", late | {"ret": [w @ earned for w in old.weights.values()]}


def _regression(x: Floats, y: Floats) -> tuple[float, float]:
    """The correlation, and the slope of y on x, where y is known; NaN unless both vary."""
    known = ~np.isnan(y)
    x, y = x[known], y[known]
    if len(x) < 2 or not (np.ptp(x) and np.ptp(y)):
        return np.nan, np.nan
    x, y = x - x.mean(), y - y.mean()
    return float(x @ y / np.sqrt((x @ x) * (y @ y))), float(x @ y / (x @ x))
