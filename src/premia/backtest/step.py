"""One month of a backtest, after the fact."""

from dataclasses import dataclass

import numpy as np

from premia.core.arrays import Floats
from premia.core.forecast import Forecast
from premia.core.panel import Panel


@dataclass(frozen=True)
class Step:
    """For diagnostics only: `month` holds the outcomes that no component was shown."""

    month: Panel
    history: Panel  # every earlier month
    forecast: Forecast
    fit_date: np.datetime64
    weights: dict[str, Floats]  # by portfolio, one weight per row of `month`
    returns: Floats | None  # as portfolios earn them; None if the month is still to come
