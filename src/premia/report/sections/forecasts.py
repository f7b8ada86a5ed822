"""How good the forecasts were, and what drove them."""

from functools import partial

import numpy as np
import pandas as pd

from premia.core.record import Record
from premia.evaluation import forecasts
from premia.evaluation.dependence import dependence_table
from premia.evaluation.table import Table
from premia.report.figure import NAMES_MARGIN, Figure, Panels, height_of_rows, name_rows, zero_line
from premia.report.page import Part, Section, gather

MOST_PREDICTORS = 15


def forecast_section(record: Record, monthly: pd.DataFrame) -> Section:
    """Accuracy, returns by forecast decile, size groups and dependence."""
    return gather(
        "Forecasts",
        lambda: forecasts.accuracy_table(record, monthly),
        lambda: _deciles(forecasts.decile_table(record)),
        lambda: forecasts.size_table(record),
        lambda: dependence_table(record),
    )


def predictor_section(record: Record) -> Section:
    """Which predictors move the forecasts."""
    return gather("Predictors", lambda: _importance(forecasts.importance_table(record)))


def _deciles(table: Table) -> list[Part]:
    draw = partial(_draw_deciles, table.frame.head(10))
    note = "Before costs. Decile 10 has the highest forecasts."
    figure = Figure(table.name, table.title, draw, note, 2, height=1.9, source=table.source)
    return [figure, table]


def _draw_deciles(frame: pd.DataFrame, panels: Panels) -> None:
    deciles = np.arange(1, 11)
    names = {"EW": "Equal-weighted", "VW": "Value-weighted"}
    weightings = [weighting for weighting in names if f"Mean {weighting}" in frame]
    width = 0.76 / len(weightings)
    for panel, (measure, scale) in zip(panels, {"Mean": 100, "Sharpe": 1}.items(), strict=True):
        for number, weighting in enumerate(weightings):
            heights = scale * frame[f"{measure} {weighting}"]
            left = deciles - 0.38 + number * width
            panel.bar(left, heights, width, align="edge", label=names[weighting])
        panel.set(xticks=deciles[::3], xlabel="Forecast decile")
        zero_line(panel)
    panels[0].plot(deciles, 100 * frame["Forecast"], "o-", color="#333333", label="Forecast")
    panels[0].set_title("Mean excess return, % a month")
    panels[1].set_title("Sharpe ratio, yearly")


def _importance(table: Table) -> list[Part]:
    top = table.frame.head(MOST_PREDICTORS).query("Effect > 0")

    def draw(panels: Panels) -> None:
        name_rows(panels[0], top["Predictor"])
        panels[0].barh(range(len(top)), 100 * top["Effect"], 0.7)
        panels[0].set_title("Change in the forecast without it, % a month")

    title = "The predictors that matter most"
    height = height_of_rows(len(top))
    return [Figure(table.name, title, draw, height=height, left=NAMES_MARGIN), table]
