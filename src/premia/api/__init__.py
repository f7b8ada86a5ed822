"""What notebooks and plugins import. Nothing here needs Hydra."""

import importlib
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import pandas as pd

from premia.api.catalog import Spec, build, load_builtins
from premia.api.experiment import Experiment, Strategies
from premia.api.recorder import Results
from premia.backtest.accounting import Trading
from premia.backtest.costs import Costs
from premia.backtest.windows import Split
from premia.core.arrays import Floats, Ints, month_end, percentile
from premia.core.component import File, Grid, Many, register
from premia.core.design import labelled_rows, predictor_names, predictors
from premia.core.errors import ConfigError, DataError, FitError, PremiaError
from premia.core.forecast import Forecast
from premia.core.lowrank import LowRank
from premia.core.model import (
    Capability,
    Covariance,
    Errors,
    Fit,
    Fitted,
    Model,
    Residual,
    Risk,
    Summary,
    Uncertainty,
    Window,
)
from premia.core.moments import Moments
from premia.core.panel import Panel
from premia.core.partialled import inverse_root
from premia.core.rates import Rates
from premia.core.services import Cache, Progress, no_progress
from premia.core.source import Source
from premia.core.strategy import Opportunity, Strategy
from premia.core.tracker import Job, Tracker
from premia.data.features import Features
from premia.data.frame import panel_from_frame
from premia.data.universe import Universe
from premia.models.implied import exposures, from_scores, from_weights, portfolio_loss
from premia.models.network import LightningModel, Network
from premia.strategies.program.terms import Term
from premia.strategies.robust import Robust
from premia.strategies.sorting import Legs, Sort, Sorts

if TYPE_CHECKING:
    from premia.data.reading.keyed import read_columns
    from premia.models.network.module import Blueprint, NetworkModule

__all__ = [
    "Blueprint",
    "Cache",
    "Capability",
    "ConfigError",
    "Costs",
    "Covariance",
    "DataError",
    "Errors",
    "Experiment",
    "Features",
    "File",
    "Fit",
    "FitError",
    "Fitted",
    "Floats",
    "Forecast",
    "Grid",
    "Ints",
    "Job",
    "Legs",
    "LightningModel",
    "LowRank",
    "Many",
    "Model",
    "Moments",
    "Network",
    "NetworkModule",
    "Opportunity",
    "Panel",
    "PremiaError",
    "Rates",
    "Residual",
    "Results",
    "Risk",
    "Robust",
    "Sort",
    "Sorts",
    "Source",
    "Split",
    "Strategy",
    "Summary",
    "Term",
    "Tracker",
    "Trading",
    "Uncertainty",
    "Universe",
    "Window",
    "build",
    "exposures",
    "from_scores",
    "from_weights",
    "inverse_root",
    "labelled_rows",
    "load_builtins",
    "month_end",
    "panel_from_frame",
    "percentile",
    "portfolio_loss",
    "predictor_names",
    "predictors",
    "read_columns",
    "register",
    "run",
]

# Imported on first use, since they bring in torch or the file readers.
_LAZY = {
    "Blueprint": "premia.models.network.module",
    "NetworkModule": "premia.models.network.module",
    "read_columns": "premia.data.reading.keyed",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(_LAZY[name]), name)


def run(
    data: pd.DataFrame | Panel | Spec = "market",
    *,
    model: Spec = "lasso",
    uncertainty: Spec = "auto",
    residual: Spec = "iid",
    risk: Spec = "auto",
    strategy: Strategies | None = None,
    split: Spec | None = None,
    features: Spec = "rank",
    universe: Universe | Mapping[str, Any] | None = None,
    sorts: Sorts | Mapping[str, Any] | None = None,
    trading: Trading | Mapping[str, Any] | None = None,
    costs: Spec | None = None,
    seed: int = 0,
    cache: Cache | None = None,
    progress: Progress = no_progress,
    **frame_keys: Any,
) -> Results:
    """Run one experiment. A component is an instance, a name, or `{"name": ..., key: value}`.

    With a DataFrame, any other keyword is a key of `data=file`, such as `returns="excess"`,
    `columns={"asset": "permno"}` or `factors=...`.
    """
    if isinstance(data, pd.DataFrame):
        data = panel_from_frame(data, **frame_keys)
    elif frame_keys:
        raise ConfigError(f"There is no setting {', '.join(frame_keys)} without a DataFrame.")
    config = {"data": data, "features": features, "universe": universe, "split": split}
    config |= {"model": model, "uncertainty": uncertainty, "residual": residual, "risk": risk}
    rest = {"strategy": strategy, "sorts": sorts, "trading": trading, "costs": costs, "seed": seed}
    return Experiment.from_config({**config, **rest}).run(cache, progress)
