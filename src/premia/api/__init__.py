"""What notebooks and plugins import. Nothing here needs Hydra."""

import importlib
from typing import TYPE_CHECKING, Any

from premia.api.catalog import build, load_builtins
from premia.api.discovery import load_plugins
from premia.api.experiment import Experiment
from premia.api.results import Results, compare, load
from premia.api.running import run
from premia.backtest.accounting import Trading
from premia.backtest.costs import Costs
from premia.backtest.windows import Split
from premia.core.arrays import Floats, Ints, month_end, percentile
from premia.core.component import Component, File, Grid, Many, SameAs, Settings, register
from premia.core.design import labelled_rows, predictor_names, predictors
from premia.core.errors import ConfigError, DataError, FitError, PremiaError
from premia.core.estimation import Errors, Fitted, Residual, Risk, Uncertainty
from premia.core.forecast import Forecast
from premia.core.lowrank import LowRank
from premia.core.model import Capability, Coefficients, Covariance, Fit, Model, Summary, Window
from premia.core.moments import Moments
from premia.core.panel import Panel
from premia.core.partialled import inverse_root
from premia.core.rates import Rates
from premia.core.regression import HasRegression, Regression
from premia.core.services import Cache
from premia.core.snapshot import Snapshot
from premia.core.source import Source
from premia.core.strategy import Opportunity, Strategy
from premia.core.tracker import Job, Tracker, Watcher
from premia.data.features import Features
from premia.data.frame import panel_from_frame
from premia.data.options import FileOptions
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
    "Coefficients",
    "Component",
    "ConfigError",
    "Costs",
    "Covariance",
    "DataError",
    "Errors",
    "Experiment",
    "Features",
    "File",
    "FileOptions",
    "Fit",
    "FitError",
    "Fitted",
    "Floats",
    "Forecast",
    "Grid",
    "HasRegression",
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
    "Regression",
    "Residual",
    "Results",
    "Risk",
    "Robust",
    "SameAs",
    "Settings",
    "Snapshot",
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
    "Watcher",
    "Window",
    "build",
    "compare",
    "exposures",
    "from_scores",
    "from_weights",
    "inverse_root",
    "labelled_rows",
    "load",
    "load_builtins",
    "load_plugins",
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
