"""The figures of a comparison."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from premia.evaluation import search
from premia.evaluation.comparison.design import Z_95, Specifications
from premia.evaluation.comparison.forecasts import different_forecasts, importance_table
from premia.evaluation.comparison.ranking import Ranking
from premia.evaluation.comparison.trial import Trial
from premia.evaluation.confidence import RANKINGS
from premia.evaluation.returns import CONFIDENT, EQUAL_WEIGHT, label, split_name
from premia.evaluation.table import Table, Unavailable
from premia.report.comparison.words import Scope
from premia.report.figure import (
    COLOURS,
    NAMES_MARGIN,
    Figure,
    Panels,
    height_of_rows,
    line_style,
    name_rows,
    shortened,
    zero_line,
)
from premia.report.page import Part
from premia.report.sections.portfolios import draw_path, wealth_axis

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_LINES = 6
MOST_PREDICTORS = 20
MOST_LEVELS = 24  # rows under the specification curve
_LEAST_HEIGHT = 1.7  # inches, of a panel that also shows a curve


def best_portfolios(ranking: Ranking, scope: Scope) -> Figure:
    """The wealth of a group's best distinct portfolios, beside 1/N's."""
    title = "The best portfolios after costs"
    order = ranking.frame["Net Sharpe"].dropna().index
    if order.empty:
        raise Unavailable(title, "none has a Sharpe ratio")
    best = order[search.distinct(ranking.net.to_numpy()[:, order])[0][:MOST_LINES]]
    names = ranking.frame["Portfolio"].map(label) + ": " + ranking.frame["Run"]

    def draw(panels: Panels) -> None:
        (panel,) = panels
        months = wealth_axis(panel, ranking.net.index)
        for column, colour in zip(best, COLOURS, strict=False):
            style = {"label": names[column], "color": colour}
            draw_path(panel, months, ranking.net.iloc[:, column], column == best[0], **style)
        if EQUAL_WEIGHT not in ranking.frame.loc[best, "Portfolio"].tolist():
            draw_path(panel, months, ranking.market, False, label="1/N", **line_style(EQUAL_WEIGHT))
        panel.set_title("Log wealth (simulated data)" if ranking.group.simulated else "Log wealth")

    note = "Chosen with hindsight, so these lines flatter."
    return scope.of(Figure("compare_cumulative", title, draw, note))


def sorts_across_models(trials: Sequence[Trial], scope: Scope) -> Figure:
    """Allena's Figure 1: a panel for each model, on one scale."""
    title = "The sorts' cumulative returns, model by model"
    sorted_ = [trial for trial in trials if f"{CONFIDENT}_ew" in trial.returns.names]
    if len(sorted_) < 2 or len((chosen := different_forecasts(sorted_, MOST_LINES))[0]) < 2:
        raise Unavailable(title, f"fewer than two models of the same returns trade {CONFIDENT}")
    models, left_out = chosen

    def draw(panels: Panels) -> None:
        for panel, trial in zip(panels, models, strict=False):
            months = wealth_axis(panel, trial.months)
            for name in trial.returns.names:
                strategy, weighting = split_name(name)
                if weighting == "_ew":
                    style = {"label": label(strategy), **line_style(name)}
                    draw_path(
                        panel, months, trial.returns.gross[name], strategy == CONFIDENT, **style
                    )
            panel.set_title(f"{trial.label}: log wealth")
        limits = np.array([panel.get_ylim() for panel in panels[: len(models)]])
        for position, panel in enumerate(panels):
            panel.set(ylim=(limits.min(), limits.max()), visible=position < len(models))

    note = f"Equal-weighted and before costs, on one scale.{left_out}"
    columns = 3 if len(models) == 3 else 2
    layout = {"columns": columns, "rows": -(-len(models) // columns)}
    figure = Figure("compare_sorts", title, draw, note, source="Allena (2023), Figure 1", **layout)
    return scope.of(figure)


def accuracy_across_models(trials: Sequence[Trial], scope: Scope) -> list[Part]:
    """Allena's Figure 2: each model's squared error, from its least to its most confident group."""
    title = "Forecast errors by confidence, model by model"
    frames: dict[str, pd.DataFrame] = {}
    for trial in trials:
        if trial.by_confidence is not None and len(frames) < len(COLOURS):
            own = trial.by_confidence[trial.by_confidence["Confidence"] == RANKINGS[0]]
            if not any(own.equals(other) for other in frames.values()):
                frames[trial.label] = own
    if len(frames) < 2:
        raise Unavailable(title, "fewer than two models of the same returns sort on their errors")

    def draw(panels: Panels) -> None:
        for name, own in frames.items():
            panels[0].plot(own["Group"], 100 * own["MSE"], "o-", label=name)
            panels[1].plot(own["Group"], 100 * own["R-squared"], "o-")
        zero_line(panels[1])
        for panel, what in zip(panels, ("Mean squared error x 100", "R-squared, %"), strict=True):
            panel.set(title=what, xlabel="From least to most confident", xticks=own["Group"])

    note = (
        "Each month, assets are sorted on their forecasts, and within each group on |forecast| / "
        f"standard error. Each run is pooled over all its own test months; at most {len(COLOURS)} "
        "are shown."
    )
    frame = pd.concat(frames, names=["Run"]).reset_index("Run")[
        ["Run", "Group", "MSE", "R-squared"]
    ]
    frame = frame.rename(columns={"Group": "Confidence group"})
    name, source = "compare_confidence_accuracy", "Allena (2023), Figure 2"
    return [
        scope.of(Figure(name, title, draw, note, columns=2, source=source)),
        scope.of(Table(name, title, frame, note, {"MSE": ".5f", "R-squared": ".2%"})),
    ]


def importance(trials: Sequence[Trial], scope: Scope) -> list[Part]:
    """Predictors down and runs across, darker where a predictor matters more."""
    table = importance_table(trials)
    top = table.frame.set_index("Predictor").head(MOST_PREDICTORS)

    def draw(panels: Panels) -> None:
        (panel,) = panels
        edges = (np.arange(count + 1) - 0.5 for count in top.shape[::-1])
        panel.pcolormesh(*edges, top.to_numpy(), cmap="Blues", vmin=0, edgecolors="white")
        name_rows(panel, top.index)
        panel.grid(False)
        names = [shortened(name.rpartition("=")[2], 30 // top.shape[1] + 2) for name in top.columns]
        if len(set(names)) < len(names):
            names = [str(number) for number in range(1, len(names) + 1)]
        panel.set_xticks(range(len(names)), names, fontsize=8)
        panel.set_title(f"Share of a run's importance; darkest is {np.nanmax(top.to_numpy()):.0%}")

    note = "A column for each run, in the order of the table. " + table.note
    height = height_of_rows(len(top))
    figure = Figure(table.name, table.title, draw, note, height=height, left=NAMES_MARGIN)
    return [scope.of(figure), scope.of(table)]


def specification_curve(design: Specifications, table: Table, choices: Table) -> Figure:
    """The result of each specification from lowest to highest, above the choices that made it."""
    curve = design.curve
    places, levels = np.arange(len(curve)), design.choices.loc[curve.index]
    rows = [
        (number, key, value)
        for number, key in enumerate(choices.frame["Choice"])
        for value in design.choices[key].unique()
    ][:MOST_LEVELS]
    size = float(np.clip(120 / len(curve), 1.5, 4))  # of a marker, in points

    def draw(panels: Panels) -> None:
        above, below = panels
        low, high = (curve["sharpe"] + sign * Z_95 * curve["se"] for sign in (-1, 1))
        above.vlines(places, low, high, "#b8bec8", linewidth=size / 2, label="95% interval")
        above.plot(places, curve["sharpe"], "o", markersize=size, label="Net Sharpe ratio")
        zero_line(above)
        above.set_title(f"Yearly Sharpe ratio of {label(design.portfolio)}, after costs")
        for row, (number, key, value) in enumerate(rows):
            _marks(below, places[levels[key] == value], row, COLOURS[number % len(COLOURS)], size)
        name_rows(below, [_level_name(key, value) for _, key, value in rows])
        below.grid(False)
        below.set_title("Its choices; the one that matters most first")
        for panel in panels:
            panel.set(xlim=(-0.7, len(curve) - 0.3), xticks=[])

    height = max(_LEAST_HEIGHT, height_of_rows(len(rows)))
    return Figure(
        table.name, table.title, draw, table.note, rows=2, height=height, left=NAMES_MARGIN
    )


def _marks(panel: "Axes", places: np.ndarray, row: int, colour: str, size: float) -> None:
    panel.axhline(row, color="#e5e7eb", linewidth=0.6, zorder=0)
    panel.vlines(places, row - 0.3, row + 0.3, colour, linewidth=size)


def _level_name(key: str, value: str) -> str:
    """The key gives way first, as a row's name has room for about 20 characters."""
    return f"{shortened(key.rpartition('.')[2], max(6, 19 - len(value)))}={value}"
