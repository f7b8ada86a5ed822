"""The predicted covariances of several runs, such as COCO's for several numbers of factors."""

from collections.abc import Mapping, Sequence

import pandas as pd

from premia.evaluation.comparison.trial import Trial
from premia.evaluation.covariance import ROLLING_MONTHS, overall_statistics, running_statistics
from premia.evaluation.table import Table, Unavailable
from premia.report.comparison.words import Scope
from premia.report.covariance import (
    FIT_PANELS,
    ROLLING,
    SOURCE,
    STATISTICS,
    displayed,
    statistics_table,
)
from premia.report.figure import COLOURS, Figure, Panels, month_axis, shade_crashes, zero_line
from premia.report.page import Part

PANELS = ("predicted_sharpe", "cmve_sharpe", *FIT_PANELS)
MOST_RUNS = len(COLOURS) - 2  # the last two colours are too like 1/N's line


def across_runs(trials: Sequence[Trial], scope: Scope) -> list[Part]:
    """The scores of a sample's runs that have a risk model, on their common months."""
    scores = {trial.label: trial.diagnostic("covariance") for trial in trials}
    runs = {name: monthly for name, monthly in scores.items() if monthly is not None}
    dates = set.intersection(*(set(monthly["date"]) for monthly in runs.values())) if runs else ()
    if not dates:
        raise Unavailable("Covariance scores", "no common test month has a risk model")
    runs = {name: monthly[monthly["date"].isin(dates)] for name, monthly in runs.items()}
    table = statistics_table({name: overall_statistics(own) for name, own in runs.items()})
    parts: list[Part] = [scope.of(table if len(runs) <= MOST_RUNS else _runs_down(table))]
    by_score = {own["score"].sum(): name for name, own in reversed(runs.items())}
    different = {name: own for name, own in runs.items() if name in by_score.values()}
    if len(dates) > ROLLING_MONTHS and len(different) <= MOST_RUNS:
        real = not trials[0].record.simulated
        parts += [scope.of(_figure(different, months, real)) for months in (ROLLING_MONTHS, None)]
    return parts


def _runs_down(table: Table) -> Table:
    frame = table.frame.set_index("Statistic").T.rename_axis(index="Run", columns=None)
    return Table(table.name, table.title, frame.reset_index(), table.note)


def _figure(runs: Mapping[str, pd.DataFrame], months: int | None, real: bool) -> Figure:
    def draw(panels: Panels) -> None:
        paths = {name: displayed(running_statistics(own, months)) for name, own in runs.items()}
        first = next(iter(paths.values()))
        for panel, statistic in zip(panels, PANELS, strict=False):
            dates = month_axis(panel, first.index)
            for name, path in paths.items():
                panel.plot(dates, path[statistic], label=name, linewidth=1.1)
            if statistic == "cmve_sharpe":
                panel.plot(dates, first["equal_weight_sharpe"], "k--", label="1/N", linewidth=1.1)
                zero_line(panel)
            if real:
                shade_crashes(panel)
            panel.set_title(STATISTICS[statistic][0])
        panels[-1].set_visible(False)

    name, window = ("expanding", "expanding") if months is None else ("rolling", ROLLING)
    return Figure(
        f"covariance_{name}",
        f"Fit of the mean and covariance, {window}",
        draw,
        "Sharpe ratios are yearly and before costs. Estimation error inflates the predicted ones.",
        columns=2,
        rows=4,
        height=1.4,
        source=SOURCE,
    )
