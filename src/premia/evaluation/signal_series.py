"""The monthly series behind the test of one signal: its sorts, its slopes and its losses."""

import numpy as np
import pandas as pd

from premia.core.arrays import MONTH, Floats, month_end, percentile
from premia.core.panel import Panel
from premia.core.partialled import inverse_root
from premia.core.record import Record
from premia.evaluation.groups import means, quantile, value_weights

GROUPS = 5
NEIGHBOURS = 10  # the other characteristics that the spanning test takes


def signal_diagnostics(
    panel: Panel, column: int, full: Record, without: Record
) -> dict[str, pd.DataFrame]:
    """The tables that a run stores for the test, from its runs with and `without` the column."""
    months = [month for month in panel.each_month() if _can_be_sorted(month, column)]
    earned = pd.Index(
        month_end(np.array([m.months[0] for m in months], "M8[M]") + MONTH), name="date"
    )
    nearest = _nearest(months, column)
    own = pd.DataFrame([_slopes(m, column) | _groups(m, column) for m in months], earned)
    spreads = [[_spread(month, other) for other in nearest] for month in months]
    others = pd.DataFrame(spreads, earned, [f"sort on {panel.names[other]}" for other in nearest])
    realized = full.forecasts["realized"]
    errors = [realized - run.forecasts["forecast"] for run in (without, full)]
    losses = pd.DataFrame({"without": errors[0] ** 2, "with": errors[1] ** 2, "zero": realized**2})
    # Clark and West (2007) credit the larger model with the noise of its extra estimates.
    losses["adjusted"] = losses["without"] - losses["with"] + (errors[0] - errors[1]) ** 2
    by_month = losses.groupby(full.forecasts["date"])
    return {
        "signal": own.reset_index(),
        "signal_neighbours": others.reset_index(),
        "signal_losses": by_month.mean()
        .assign(known=by_month["zero"].count())
        .dropna()
        .reset_index(),
        "signal_without": without.returns,
    }


def _can_be_sorted(month: Panel, column: int) -> bool:
    assert month.realized is not None
    values = month.x[~np.isnan(month.realized), column]
    return len(values) >= GROUPS and bool(np.ptp(values))


def _nearest(months: list[Panel], column: int) -> list[int]:
    """The characteristics that correlate most with the column. Returns play no part."""
    if not months:
        return []
    cross, squares = np.zeros((2, len(months[0].names)))
    for month in months:
        centred = month.x - month.x.mean(0)
        cross, squares = cross + centred[:, column] @ centred, squares + (centred**2).sum(0)
    order = np.argsort(-np.abs(cross) / np.sqrt(np.where(squares > 0, squares, np.inf)))
    return [int(other) for other in order if other != column][:NEIGHBOURS]


def _slopes(month: Panel, column: int) -> dict[str, float]:
    assert month.realized is not None
    month = month.keep(~np.isnan(month.realized))
    assert month.realized is not None
    signal, controls = month.x[:, column].astype(float), np.delete(month.x, column, axis=1)
    constant = np.ones((month.n_rows, 1))
    groups = (
        constant if month.industry is None else month.industry[:, None] == np.unique(month.industry)
    )
    controls = np.column_stack([groups, controls]).astype(float)
    square = (2 * percentile(signal) - 1) ** 2
    return {
        "alone": _slope(month.realized, signal, constant),
        "controlled": _slope(month.realized, signal, controls),
        "curvature": _slope(month.realized, square, np.column_stack([controls, signal])),
    }


def _slope(returns: Floats, regressor: Floats, controls: Floats) -> float:
    """By Frisch, Waugh and Lovell; NaN where the controls span the regressor."""
    root = inverse_root(controls.T @ controls)
    own = regressor - controls @ (root @ (regressor @ controls @ root))
    return (
        float(own @ returns / (own @ own)) if own @ own > 1e-9 * regressor @ regressor else np.nan
    )


def _groups(month: Panel, column: int) -> dict[str, float]:
    caps, row = value_weights(month), dict[str, float]()
    for prefix, weights in {"ew": None, **({} if caps is None else {"vw": caps})}.items():
        returns = _group_returns(month, column, weights)
        row |= {f"{prefix}{group}": mean for group, mean in enumerate(returns, 1)}
        row[f"{prefix}_spread"] = returns[-1] - returns[0]
    return row


def _spread(month: Panel, column: int) -> float:
    returns = _group_returns(month, column, None)
    return float(returns[-1] - returns[0])


def _group_returns(month: Panel, column: int, weights: Floats | None) -> Floats:
    assert month.realized is not None
    group = quantile(month.x[:, column], GROUPS)
    # Ties may leave the end groups empty, as for a dummy. The extreme values then fill them.
    values = month.x[:, column]
    if np.ptp(values):
        group = np.where(
            values == values.max(), GROUPS - 1, np.where(values == values.min(), 0, group)
        )
    return means(group, np.nan_to_num(month.realized), GROUPS, weights)
