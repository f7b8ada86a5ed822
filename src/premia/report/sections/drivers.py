"""What drives the forecasts: coefficients over time, marginal effects and interactions."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from premia.core.record import Record
from premia.evaluation.drivers import effect_table, interaction_table
from premia.evaluation.table import Table, significant_digits
from premia.report.figure import COLOURS, Figure, Panels, month_axis, shortened, zero_line
from premia.report.page import Section, gather

if TYPE_CHECKING:
    from premia.report.figure import Axes

SHOWN = 4
_BAND = 1.96


def driver_section(record: Record) -> Section:
    """The coefficients of a linear model, and for any model what its forecasts respond to."""
    return gather(
        "What drives the forecasts",
        lambda: _effects(effect_table(record)),
        lambda: _coefficients(record.diagnostics.get("coefficients", pd.DataFrame())),
        lambda: interaction_table(record),
    )


def _effects(table: Table) -> list[Figure | Table]:
    curves = list(table.frame.groupby("Characteristic", sort=False))[:SHOWN]

    def draw(panels: Panels) -> None:
        for (name, curve), panel in zip(curves, panels, strict=False):
            _banded(panel, curve["Percentile"], curve["Effect"], curve["Standard error"], str(name))
            panel.set_xlabel("Percentile")

    note = f"The {len(curves)} widest effects, each with a typical year's 95% band."
    return [_figure(table, draw, note, len(curves)), table]


def _coefficients(rows: pd.DataFrame) -> list[Figure | Table]:
    if rows.empty:
        return []
    slopes = rows[rows["predictor"] != "intercept"]
    size = (slopes["coefficient"] / slopes["se"].where(slopes["se"] > 0).fillna(1)).abs()
    order = size.groupby(slopes["predictor"]).mean().sort_values(ascending=False, kind="stable")
    last = rows[rows["fit_date"] == rows["fit_date"].max()].set_index("predictor")
    last = last.reindex(["intercept", *order.index]).dropna(subset="coefficient")
    frame = pd.DataFrame({"Coefficient": last["coefficient"], "Standard error": last["se"]})
    table = Table(
        "coefficients",
        "Coefficients",
        frame.rename_axis("Predictor").reset_index(),
        "The last fit's slopes, in monthly return for each unit of the transformed predictor.",
        dict.fromkeys(frame.columns, significant_digits),
    )
    names = list(order.index[:SHOWN])

    def draw(panels: Panels) -> None:
        for name, panel in zip(names, panels, strict=False):
            own = slopes[slopes["predictor"] == name]
            days = month_axis(panel, pd.Index(own["fit_date"]))
            _banded(panel, days, own["coefficient"], own["se"], name)

    note = f"The {len(names)} largest beside their errors, at each refit, with 95% bands."
    return [_figure(table, draw, note, len(names)), table] if names else [table]


def _figure(table: Table, draw: Callable[[Panels], None], note: str, count: int) -> Figure:
    def draw_all(panels: Panels) -> None:
        draw(panels)
        for panel in panels[count:]:
            panel.set_visible(False)

    return Figure(table.name, table.title, draw_all, note, min(count, 2), (count + 1) // 2, 1.7)


def _banded(panel: "Axes", x: ArrayLike, mean: ArrayLike, se: ArrayLike, name: str) -> None:
    centre, width = 100 * np.asarray(mean, float), 100 * _BAND * np.asarray(se, float)
    panel.fill_between(x, centre - width, centre + width, color=COLOURS[0], alpha=0.18, linewidth=0)
    panel.plot(x, centre, color=COLOURS[0], marker="o" if len(centre) == 1 else "")
    panel.set_title(f"{shortened(name, 30)}, % a month")
    zero_line(panel)
