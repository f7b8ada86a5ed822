"""What the portfolios earned, and whether they differ."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from premia.core.record import Record
from premia.evaluation import pairs, portfolios
from premia.evaluation.performance import log_wealth
from premia.evaluation.returns import CONFIDENT, PRINTED, WEIGHTINGS, Returns, split_name
from premia.report.figure import COLOURS, Figure, Panels, month_axis, zero_line
from premia.report.page import Section, gather

if TYPE_CHECKING:
    from matplotlib.axes import Axes

RUIN = " A cross ends the line of a portfolio that lost everything in a month."


def portfolio_section(record: Record, returns: Returns) -> Section:
    return gather(
        "Portfolios",
        lambda: (
            "All returns are out of sample and in excess of the risk-free rate. Trading costs "
            f"{record.cost:.2%} for each unit of turnover."
        ),
        lambda: portfolios.performance_table(returns),
        lambda: portfolios.alpha_table(returns),
        lambda: portfolios.downside_table(returns),
        lambda: portfolios.subperiod_table(returns),
        lambda: portfolios.holdings_table(record, returns),
        lambda: portfolios.size_weight_table(record, returns),
    )


def gap_section(returns: Returns) -> Section:
    return gather(
        "Are the gaps significant?",
        lambda: pairs.return_tests(returns),
        lambda: pairs.alpha_tests(returns),
    )


def cumulative_figure(returns: Returns) -> Figure:
    """Allena's Figure 1."""
    returns.require_months("Cumulative returns", 1)
    weightings = list(dict.fromkeys(split_name(name)[1] for name in returns.names))
    ruined = (returns.gross <= -1).any(axis=None)
    return Figure(
        "cumulative_returns",
        "Cumulative returns out of sample",
        partial(_draw_cumulative, returns, weightings),
        "Before costs. A rise of 0.69 doubles wealth." + RUIN * bool(ruined),
        columns=len(weightings),
        height=2.8,
    )


def _draw_cumulative(returns: Returns, weightings: list[str], panels: Panels) -> None:
    strategies = list(dict.fromkeys(split_name(name)[0] for name in returns.names))
    for weighting, panel in zip(weightings, panels, strict=True):
        own = [name for name in returns.names if split_name(name)[1] == weighting]
        names = [split_name(name)[0] for name in own]
        lines = {
            PRINTED.get(name, name): (strategies.index(name), returns.gross[portfolio])
            for name, portfolio in zip(names, own, strict=True)
        }
        draw_wealth(panel, lines, bold=PRINTED[CONFIDENT])
        panel.set_title(f"{WEIGHTINGS[weighting]}: log wealth")


def draw_wealth(panel: "Axes", lines: dict[str, tuple[int, pd.Series]], bold: str) -> None:
    """`lines` maps a label to its style's number and its monthly returns."""
    dates = next(iter(lines.values()))[1].index
    months = month_axis(panel, dates.insert(0, dates[0] - pd.offsets.MonthEnd()))
    zero_line(panel)
    for name, (style, series) in lines.items():
        path = np.r_[0, log_wealth(series.to_numpy())]
        alive = np.isfinite(path)
        panel.plot(
            months[alive],
            path[alive],
            label=name,
            color=COLOURS[style % len(COLOURS)],
            linestyle=("-", "--", ":")[style // len(COLOURS) % 3],
            linewidth=2 if name == bold else 1.1,
            zorder=3 if name == bold else 2,
            marker="" if alive.all() else "x",
            markersize=8,
            markevery=[-1],
        )
