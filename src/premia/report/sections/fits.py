"""How the run was set up, and what each refit chose."""

import pandas as pd

from premia.core.record import Record
from premia.evaluation.table import Table
from premia.report.figure import COLOURS, Figure, Panels
from premia.report.page import Section, gather

MOST_CURVES = 6


def fit_section(record: Record) -> Section:
    settings = {**record.choices, "seed": str(record.seed)}
    refits = record.diagnostics["refits"].drop(columns="warning", errors="ignore")
    refits = refits.rename(columns=lambda name: name.replace("_", " "))
    return gather(
        "Settings and refits",
        lambda: Table(
            "settings", "Settings", pd.DataFrame(list(settings.items()), columns=["Key", "Value"])
        ),
        lambda: Table(
            "refits",
            "Refits",
            refits,
            "The months that each fit learned from, the degrees of freedom of its intervals, and "
            "what the model and the uncertainty method report about it.",
            dict.fromkeys(refits.select_dtypes("number").columns, _number),
        ),
        lambda: _curves(record.diagnostics["curves"]),
    )


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"


def _curves(curves: pd.DataFrame) -> list[Figure]:
    if curves.empty:
        return []
    names = list(curves["curve"].unique()[:MOST_CURVES])

    def draw(panels: Panels) -> None:
        for name, panel in zip(names, panels, strict=False):
            own = curves[curves["curve"] == name].pivot_table("value", "epoch", "fit_date")
            own = 100 * (own - own.iloc[0]) / own.iloc[0].abs()  # refits differ most in level
            panel.plot(own.index + 1, own, color="#b8bec8", linewidth=0.8)
            panel.plot(own.index + 1, own.iloc[:, -1], color=COLOURS[0], label="The last refit")
            title = f"{str(name).replace('_', ' ').capitalize()}, % change since the first epoch"
            panel.set(title=title, xlabel="Epoch")
            panel.locator_params("x", integer=True)
        for panel in panels[len(names) :]:
            panel.set_visible(False)

    layout = {"columns": min(len(names), 2), "rows": (len(names) + 1) // 2}
    note = "A line for each refit."
    return [Figure("training_curves", "Training curves", draw, note, height=1.9, **layout)]
