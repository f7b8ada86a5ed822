"""Learns, month by month, how much of a forecast comes true and how fast its signals fade."""

import numpy as np

from premia.core.arrays import Floats
from premia.core.bets import neutral_bet
from premia.core.forecast import Forecast
from premia.core.outlook import Outlook
from premia.core.panel import Panel

PARTS = ("fast", "slow", "nonlinear")
"""A forecast's parts: linear and gone by next month, linear and lasting, and the rest."""

# A priori each part comes true in full, give or take an error of its own and one that all share.
_PRIOR_PRECISION = np.linalg.inv(0.4**2 * np.eye(len(PARTS)) + 0.7**2)
_MOST_CONFIRMED = 2.0
_SLOPE_MEMORY = 0.5 ** (1 / 120)  # premiums drift: a half-life of ten years
_FADING_MEMORY = 0.5 ** (1 / 36)
_WILDEST = 5.0  # an asset's standard deviations; one bad print must not settle the record
_RIDGE = 1e-3
_ROUNDING = 1e-4  # of the forecasts' spread, which is computed from float32 ranks


class OutlookRecord:
    """Call `outlook` with each month's forecast, then `learn` with the returns that followed."""

    def __init__(self, panel: Panel) -> None:
        width = len(panel.names) + 1
        self._gram, self._cross = np.zeros((2, width, width))
        self._signals: Floats = np.zeros((0, width))
        self._rows = np.full(len(panel.asset_names), -1)
        self._information, self._evidence = np.zeros((len(PARTS),) * 2), np.zeros(len(PARTS))
        self._parts = np.zeros((0, len(PARTS)))

    @property
    def confirmed(self) -> Floats:
        """The posterior slope of returns on each of `PARTS`. None is ever bet against."""
        precision = self._information + _PRIOR_PRECISION
        slopes = np.linalg.solve(precision, self._evidence + _PRIOR_PRECISION.sum(axis=1))
        return slopes.clip(0, _MOST_CONFIRMED)

    def outlook(self, month: Panel, forecast: Forecast) -> Outlook:
        """From this month's forecast and characteristics, and the earlier months' returns."""
        signals, slopes = _decomposed(forecast.mean, month.x)
        self._follow(month, signals)
        transition = self._transition()
        linear = np.r_[slopes[:-1], 0]
        slow = np.r_[(transition @ linear)[:-1], 0]
        parts = np.column_stack([linear - slow, slow, slopes - linear])
        self._parts = signals @ parts
        return Outlook(signals, parts @ self.confirmed, transition)

    def learn(self, forecast: Forecast, returns: Floats) -> None:
        """One more month of the GLS regression of returns on the parts, beside an intercept.

        GLS weighs each bet as an optimiser does. `returns` is NaN where unknown.
        """
        assert forecast.risk is not None
        middle, most = np.nanmedian(returns), _WILDEST * np.sqrt(forecast.risk.variance())
        tamed = np.nan_to_num(returns - middle).clip(-most, most)
        bets = np.array([neutral_bet(part, forecast.risk) for part in self._parts.T])
        self._information = _SLOPE_MEMORY * self._information + bets @ self._parts
        self._evidence = _SLOPE_MEMORY * self._evidence + bets @ tamed

    def _follow(self, month: Panel, signals: Floats) -> None:
        """Add the moments of the signals of the assets that were also there last month."""
        rows = self._rows[month.asset]
        before, now = self._signals[rows[rows >= 0]], signals[rows >= 0]
        self._gram = _FADING_MEMORY * self._gram + before.T @ before
        self._cross = _FADING_MEMORY * self._cross + before.T @ now
        self._signals, self._rows = signals, np.full(len(self._rows), -1)
        self._rows[month.asset] = np.arange(month.n_rows)

    def _transition(self) -> Floats:
        """The regression of each signal on all of last month's; without a record, none lasts."""
        ridge = _RIDGE * np.diag(self._gram).mean() or 1.0
        transition = np.linalg.solve(self._gram + ridge * np.eye(len(self._gram)), self._cross)
        growth = np.abs(np.linalg.eigvals(transition)).max()  # above 1 only by chance
        stable: Floats = transition / max(growth, 1)
        return stable


def _decomposed(mean: Floats, characteristics: Floats) -> tuple[Floats, Floats]:
    """Standardised [characteristics, what they leave of `mean`], and the slopes that rebuild it."""
    spread = (mean - mean.mean()) * bool(np.ptp(mean))
    x = characteristics - characteristics.mean(0, np.float64)
    x /= np.where(np.ptp(x, axis=0) > 0, x.std(0), np.inf)
    slopes = np.linalg.lstsq(x.T @ x, spread @ x, rcond=1e-10)[0]
    rest = spread - x @ slopes
    size = float(rest.std()) if rest.std() > _ROUNDING * spread.std() else 0.0
    return np.column_stack([x, rest / (size or np.inf)]), np.r_[slopes, size]
