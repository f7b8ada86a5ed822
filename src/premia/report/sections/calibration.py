"""Did the forecasts come true, on the scale that they claim?"""

import pandas as pd

from premia.core.record import Record
from premia.evaluation import calibration
from premia.evaluation.inference import LEVEL
from premia.evaluation.returns import Returns, label
from premia.evaluation.table import Table
from premia.report.figure import Figure, Panels, month_axis, zero_line
from premia.report.page import Part, Section, gather


def calibration_section(record: Record, returns: Returns, monthly: pd.DataFrame) -> Section:
    """The checks that need no known truth, and so hold on real returns."""
    return gather(
        "Did the forecasts come true?",
        lambda: _slope(calibration.slope_table(record, monthly)),
        lambda: _portfolios(calibration.portfolio_forecast_table(record, returns)),
        lambda: _confirmed(record),
    )


def _slope(table: Table) -> list[Part]:
    overall = table.frame.iloc[0]
    slope, from_zero, from_one = (overall[c] for c in ("Slope", "p (slope 0)", "p (slope 1)"))
    if from_zero < LEVEL and slope < 0:
        finding = "is significantly negative: assets with higher forecasts earned less"
    elif from_one < LEVEL:
        side, size = ("below", "overstate") if slope < 1 else ("above", "understate")
        finding = f"is significantly {side} 1: the forecasts {size} the gaps between assets"
        if from_zero >= LEVEL:
            finding += ". It cannot be told from 0"
    elif from_zero < LEVEL:
        finding = "is significantly above 0, and cannot be told from 1"
    else:
        finding = "cannot be told from 0, nor from 1"
    error = overall["Standard error"]
    return [f"The calibration slope, {slope:z.2f} with an error of {error:.2f}, {finding}.", table]


def _portfolios(table: Table) -> list[Part]:
    frame = table.frame
    off = frame[frame["p"] < LEVEL]
    sides = {"less": off[off["Gap"] < 0], "more": off[off["Gap"] > 0]}
    sentences = [
        f"{', '.join(map(label, own['Portfolio']))} earned significantly {side} than forecast."
        for side, own in sides.items()
        if len(own)
    ]
    agreed = "No portfolio's mean return differs significantly from its mean forecast."
    return [" ".join(sentences) or agreed, table]


def _confirmed(record: Record) -> list[Part]:
    """What an adaptive strategy made of the track record, if the run had one."""
    if "confirmed" not in record.diagnostics:
        return []
    slopes = record.diagnostics["confirmed"].set_index("date")

    def draw(panels: Panels) -> None:
        [panel] = panels
        months = month_axis(panel, slopes.index)
        for part, slope in slopes.items():
            panel.plot(months, slope, label=str(part).capitalize())
        zero_line(panel)
        panel.set_title("Slope of earlier returns on each part of the forecast")

    note = (
        "An adaptive strategy scales each part of the forecast by this slope. The fast part is "
        "linear and gone by next month; the slow part is linear and lasts."
    )
    return [Figure("confirmed", "What past returns had confirmed", draw, note, height=1.7)]
