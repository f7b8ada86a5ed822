"""Pesaran's test for cross-sectional dependence, in time and memory linear in the assets."""

import math

import numpy as np
import pandas as pd

from premia.core.arrays import Floats
from premia.core.record import Record
from premia.evaluation.inference import FEWEST_MONTHS
from premia.evaluation.returns import month_earned
from premia.evaluation.table import Table, Unavailable, p_value, rows_frame

ASSETS_AT_ONCE = 256
_RIDGE = 1e-12  # factors may be collinear over an asset's months
_ROUNDING = 1e-9  # a smaller monthly residual means that the factors span the asset


def pesaran_cd(errors: Floats, factors: Floats) -> tuple[float, float]:
    """CD and the mean pairwise correlation, once each asset is regressed on [1, factors].

    `errors` is assets x months and `factors` months x k, both NaN where unknown. With z the
    standardised residuals, a month's sum over pairs of z_i z_j is ((sum z)^2 - sum z^2) / 2.
    """
    usable = ~np.isnan(factors).any(1)
    x = np.column_stack([np.ones(len(factors)), np.nan_to_num(factors)])
    products = (x[:, :, None] * x[:, None]).reshape(len(x), -1)
    total, squares, present = np.zeros((3, len(x)))
    for start in range(0, len(errors), ASSETS_AT_ONCE):
        block = errors[start : start + ASSETS_AT_ONCE]
        known = ~np.isnan(block) & usable
        enough = known.sum(1) >= FEWEST_MONTHS
        known, values = known[enough], np.where(known, block, 0)[enough]
        gram = (known @ products).reshape(-1, x.shape[1], x.shape[1])
        gram += _RIDGE * np.eye(x.shape[1])
        slopes = np.linalg.solve(gram, (values @ x)[..., None])[..., 0]
        residuals = (values - slopes @ x.T) * known
        scale = np.sqrt((residuals**2).sum(1) / known.sum(1))
        varies = scale > _ROUNDING
        z = residuals[varies] / scale[varies, None]
        total += z.sum(0)
        squares += (z**2).sum(0)
        present += known[varies].sum(0)
    pairs = (present * (present - 1)).sum() / 2 or np.nan
    cross = (total @ total - squares.sum()) / 2
    return float(cross / np.sqrt(pairs)), float(cross / pairs)


def dependence_table(record: Record) -> Table:
    """The CD test on forecast errors: as they are, less the market, and less all factors."""
    forecasts = record.forecasts
    asset, names = pd.factorize(forecasts["asset"])
    month, dates = pd.factorize(forecasts["date"], sort=True)
    errors = np.full((len(names), len(dates)), np.nan)
    errors[asset, month] = forecasts["realized"] - forecasts["forecast"]
    factors = record.factors.set_index("date").reindex(month_earned(pd.Index(dates)))
    factors = factors.dropna(axis="columns", how="all")
    removed: dict[str, list[str]] = {"Nothing": []}
    if "mkt" in factors:
        removed["The market"] = ["mkt"]
    if list(factors.columns) not in removed.values():
        removed["All factors"] = list(factors.columns)
    rows = {}
    for name, columns in removed.items():
        cd, correlation = pesaran_cd(errors, factors[columns].to_numpy(float))
        rows[name] = {"Mean correlation": correlation, "CD": cd, "p": math.erfc(abs(cd) / 2**0.5)}
    if np.isnan(rows["Nothing"]["CD"]):
        reason = f"no two assets overlap that have {FEWEST_MONTHS} test months each"
        raise Unavailable("Pesaran's dependence test", reason)
    return Table(
        "dependence",
        "Do the residuals move together?",
        rows_frame(rows, "Removed"),
        "Pesaran's CD test on returns less forecasts, after each asset's own regression on the "
        "factors named. CD is standard normal if assets are independent. A small p says that "
        "standard errors which treat assets as independent are too small.",
        {"Mean correlation": ".3f", "CD": ",.1f", "p": p_value},
    )
