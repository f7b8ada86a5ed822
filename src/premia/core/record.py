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

    forecasts: pd.DataFrame
    """date (when made), asset, forecast, se, realized, fit_date; and truth, if simulated.

    All are monthly decimals, and belong to the month after `date`.
    """
    weights: pd.DataFrame
    """date (when formed), portfolio, asset, weight (a share of capital). Zeros are left out."""
    returns: pd.DataFrame
    """date (when earned), portfolio, ret, turnover, net (`ret` less costs)."""
    factors: pd.DataFrame
    """date (when earned), and a column of returns for each factor that the data has."""
    diagnostics: dict[str, pd.DataFrame]
    """Further tables, by name."""
    data: DataSummary
    """What happened to the input on its way in."""
    choices: dict[str, str]
    """For each config group, the option that ran, with `auto` resolved."""
    simulated: bool
    """Whether the data was made up."""
    seed: int
    """Of simulated data and of every random fit."""
    cost: float
    """`trading.cost`, per unit of turnover."""
    validation_loss: float
    """The model's, in the first window."""
    notes: tuple[str, ...] = ()
    """What a reader of the results should know."""
    name: str | None = None
    """The user's label."""
    predictors: tuple[str, ...] = ()
    """The characteristics and macro series that the model saw."""
    config: dict[str, Any] = field(default_factory=dict)
    """Every setting, as plain values."""
    overrides: tuple[str, ...] = ()
    """As typed on the command line."""
    covariances: Mapping[pd.Timestamp, Snapshot] = field(default_factory=dict)
    """By date. A run folder keeps the last month's, or every month's under `covariances=all`."""
