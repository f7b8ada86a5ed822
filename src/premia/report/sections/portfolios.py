"""What the portfolios earned, and whether they differ."""

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from premia.core.record import Record
from premia.evaluation import alphas, pairs, portfolios
from premia.evaluation.performance import log_wealth
from premia.evaluation.returns import WEIGHTINGS, Returns, label, split_name
from premia.report.figure import Figure, Panels, line_style, month_axis, zero_line
from premia.report.page import Section, gather

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_SQUEEZE = 5  # beyond this, ruinous costs would flatten the panel that shares their scale
_RUIN = " A cross ends the line of a portfolio that lost everything in a month."


def portfolio_section(record: Record, returns: Returns) -> Section:
    """Returns, alphas, downside risk and holdings."""
    return gather(
        "Portfolios",
        lambda: "All returns are out of sample and in excess of the risk-free rate.",
        lambda: portfolios.performance_table(returns),
        lambda: alphas.alpha_table(returns),
        lambda: alphas.alphas_by_set_table(returns),
        lambda: alphas.beta_table(returns),
        lambda: portfolios.downside_table(returns),
        lambda: portfolios.subperiod_table(returns),
        lambda: portfolios.holdings_table(record, returns),
        lambda: portfolios.size_weight_table(record, returns),
    )


def gap_section(returns: Returns) -> Section:
    """Tests between pairs of portfolios."""
    return gather(
        "Are the gaps significant?",
        lambda: pairs.return_tests(returns),
        lambda: pairs.alpha_tests(returns),
    )


def cumulative_figure(returns: Returns, bold: str) -> Figure:
    """Log wealth after and before costs: a row of panels for each weighting."""
    returns.require_months("Cumulative returns", 1)
    groups: dict[str, list[str]] = {}
    for name in returns.names:
        groups.setdefault(split_name(name)[1], []).append(name)
    ruined = (returns.net <= -1).any(axis=None) or (returns.gross <= -1).any(axis=None)
    return Figure(
        "cumulative_returns",
        "Cumulative returns out of sample",
        partial(_draw_cumulative, returns, groups, split_name(bold)[0]),
        "A rise of 0.69 doubles wealth. Portfolios differ in risk, so a higher line need not have "
        "a higher Sharpe ratio." + _RUIN * bool(ruined),
        columns=2,
        rows=len(groups),
        height=1.9,
        source="Allena (2023), Figure 1",
    )


def _draw_cumulative(
    returns: Returns, groups: dict[str, list[str]], bold: str, panels: Panels
) -> None:
    frames = {"after": returns.net, "before": returns.gross}
    for row, (weighting, names) in enumerate(groups.items()):
        pair = panels[2 * row : 2 * row + 2]
        for panel, (when, frame) in zip(pair, frames.items(), strict=True):
            months = wealth_axis(panel, frame.index)
            panel.set_title(f"{WEIGHTINGS[weighting]}: log wealth {when} costs")
            for name in names:
                strategy = split_name(name)[0]
                style = {"label": label(strategy), **line_style(name)}
                draw_path(panel, months, frame[name], strategy == bold, **style)
        limits = np.array([panel.get_ylim() for panel in pair])
        if np.ptp(limits) < _MOST_SQUEEZE * np.ptp(limits, axis=1).min():
            for panel in pair:
                panel.set_ylim(limits.min(), limits.max())


def wealth_axis(panel: "Axes", earned: pd.Index) -> np.ndarray:
    """A `month_axis` from the month before the first return, where wealth starts."""
    zero_line(panel)
    return month_axis(panel, earned.insert(0, earned[0] - pd.offsets.MonthEnd()))


def draw_path(
    panel: "Axes", months: np.ndarray, returns: pd.Series, bold: bool, **style: Any
) -> None:
    """Log wealth over the `months` of `wealth_axis`. A cross marks ruin."""
    path = np.r_[0, log_wealth(returns.to_numpy())]
    alive = np.isfinite(path)
    ruin = {} if alive.all() else {"marker": "x", "markersize": 8, "markevery": [-1]}
    weight = {"linewidth": 1.9, "zorder": 3} if bold else {"linewidth": 1.0}
    style.update(ruin | weight)
    panel.plot(months[alive], path[alive], **style)
