"""The standard errors: what they foretell, when they are large, and whether they cover."""

import numpy as np
import pandas as pd

from premia.core.record import Record
from premia.evaluation import aggregate_errors, confidence, intervals
from premia.evaluation.table import Table, Unavailable
from premia.report.figure import (
    COLOURS,
    GREY,
    Figure,
    Panels,
    date_positions,
    month_axis,
    zero_line,
)
from premia.report.page import Part, Section, gather

LEVELS = (0.01, 0.05, 0.1, 0.2, 0.5, 0.6, 0.8, 0.9, 0.95, 0.99)  # Table J's, and 99%
NO_ERRORS = "the run has no standard errors"


def confidence_section(record: Record, monthly: pd.DataFrame) -> Section:
    """What the standard errors foretell, when they are large, and for whom they are small."""
    title = "Standard errors"
    if not intervals.has_errors(record):
        return Section(
            title, omitted=[str(Unavailable("Every analysis of standard errors", NO_ERRORS))]
        )
    return gather(
        title,
        lambda: (
            "Confidence can help only if smaller standard errors foretell smaller errors. "
            f"The mean standard error was {record.forecasts['se'].mean():.3%} a month."
        ),
        lambda: _accuracy(confidence.confidence_accuracy(record, monthly)),
        lambda: _aggregate(monthly["se"], aggregate_errors.crisis_months(record, monthly)),
        lambda: aggregate_errors.crisis_table(record, monthly),
        lambda: aggregate_errors.volatility_table(record, monthly),
        lambda: confidence.characteristic_tables(record),
    )


def coverage_section(record: Record) -> Section:
    """How often the intervals hold the true premium, where that is known."""
    return gather("Do the intervals hold?", lambda: _coverage(record))


def _accuracy(table: Table) -> list[Part]:
    def draw(panels: Panels) -> None:
        for ranking, own in table.frame.groupby("Confidence", sort=False):
            panels[0].plot(own["Group"], 100 * own["MSE"], "o-", label=f"By {ranking}")
            panels[1].plot(own["Group"], 100 * own["R-squared"], "o-")
        for panel, title in zip(panels, ("MSE, times 100", "Out-of-sample R², %"), strict=True):
            groups = table.frame["Group"].unique()
            panel.set(
                title=title,
                xticks=groups[:: 3 if len(groups) == 10 else 1],
                xlabel="From least to most confident",
            )
        zero_line(panels[1])

    note = (
        "The MSE is mostly the returns' own variance, so it also follows how calm the assets are."
    )
    figure = Figure(table.name, table.title, draw, note, 2, height=1.9, source=table.source)
    return [figure, table]


def _aggregate(se: pd.Series, crises: dict[str, pd.Index]) -> Figure:
    def draw(panels: Panels) -> None:
        [panel] = panels
        panel.plot(month_axis(panel, se.index), 100 * se, marker="o" if len(se) < 12 else "")
        for dates in crises.values():
            start, stop = date_positions([dates[0] - pd.offsets.MonthEnd(), dates[-1]])
            panel.axvspan(start, stop, color=COLOURS[1], alpha=0.4, linewidth=0.5, label="Crisis")
        panel.set_title("Standard error, % a month")
        panel.set_ylim(0, 110 * se.max() or 1)

    named = "; ".join(f"{name} ({dates[0]:%Y})" for name, dates in crises.items())
    note = "The mean across assets." + (f" The crises: {named}." if crises else "")
    title, source = "The aggregate standard error", "Allena (2023), Figure 3"
    return Figure("standard_errors", title, draw, note, height=1.9, source=source)


def _coverage(record: Record) -> list[Part]:
    if not intervals.has_errors(record):
        raise Unavailable("Coverage", NO_ERRORS)
    if not intervals.has_truth(record):
        raise Unavailable("Coverage", "the true premium is known only in simulated data")
    monthly = intervals.monthly_coverage(record, LEVELS)
    frame = pd.DataFrame({"Level": LEVELS, "Coverage": intervals.pooled_coverage(monthly)})
    truth = intervals.truth_metrics(record)

    def draw(panels: Panels) -> None:
        panels[0].plot([0, 100], [0, 100], "--", color=GREY, linewidth=1, label="As stated")
        panels[0].plot(100 * frame["Level"], 100 * frame["Coverage"], "o-", label="This run")
        panels[0].set(title="Intervals that hold the truth, %", xlabel="Stated level, %")
        panels[1].axhline(95, linestyle="--", color=GREY, linewidth=1)
        months = month_axis(panels[1], monthly.index)
        panels[1].plot(months, 100 * monthly[0.95], marker="o" if len(months) < 12 else "")
        panels[1].set(title="95% intervals that hold the truth, % by month", ylim=(-3, 103))

    title = "Coverage of the true premium"
    source = "Allena (2023), Table J"
    note = "Intervals use Student's t with each refit's degrees of freedom."
    return [
        f"The 95% intervals held the true premium {truth['coverage']:.1%} of the time. The real "
        f"error (root mean square) was {truth['truth_rmse']:.3%} a month, and the mean standard "
        f"error {truth.get('se_over_rmse', np.nan):.2f} times that.",
        "One run is one draw: its forecasts share the same few estimation errors, so its coverage "
        "can stray far from the stated level. Judge a method over many seeds.",
        Figure("coverage", title, draw, columns=2, height=1.9),
        Table("coverage", title, frame, note, {"Level": ".0%", "Coverage": ".1%"}, source=source),
    ]
