"""What a run leaves behind. Tables and figures are computed from this alone."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from premia.core.panel import DataSummary
from premia.core.snapshot import Snapshot


@dataclass(frozen=True)
class Record:
    """The run folder's content, in memory. Every `date` is a calendar month end.

    `diagnostics` always holds:

    - `panel`: date, assets, known_targets; for every month, training months too.
    - `refits`: fit_date, train_start, train_end, dof, and the fit's and the errors' summaries.
    - `portfolios`: date (when formed), portfolio, long, short (asset counts), forecast, se,
      volatility (predicted; NaN without a risk model), vanished (absolute weight that had no
      return), setting (the candidate followed, if tuned).
    - `importance`: fit_date, predictor, importance.
    - `curves`: fit_date, curve, epoch, value; empty unless the model trains by epochs.
    - `coefficients`: fit_date, predictor, coefficient, se; empty unless the model is linear. The
      folders of premia 0.1 lack it.
    """

    forecasts: pd.DataFrame  # date, asset, forecast, se, realized, fit_date; truth if simulated
    weights: pd.DataFrame  # date, portfolio, asset, weight
    returns: pd.DataFrame  # date (when earned), portfolio, ret, turnover, net
    factors: pd.DataFrame  # date (when earned), and a column for each factor that the data has
    diagnostics: dict[str, pd.DataFrame]
    data: DataSummary
    choices: dict[str, str]  # config group -> the option that ran, with `auto` resolved
    simulated: bool
    seed: int
    cost: float  # per unit of turnover
    validation_loss: float  # of the first window
    notes: tuple[str, ...] = ()  # what a reader of the results should know
    name: str | None = None  # the user's label
    predictors: tuple[str, ...] = ()  # the characteristics and macro series that the model saw
    config: dict[str, Any] = field(default_factory=dict)  # every setting, as plain values
    overrides: tuple[str, ...] = ()  # as typed on the command line
    # By date. A run folder keeps the last month's, or every month's under `covariances=all`.
    covariances: Mapping[pd.Timestamp, Snapshot] = field(default_factory=dict)
