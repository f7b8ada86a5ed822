"""The report's section on the predicted covariance, after Filipovic and Schneider's slides."""

from collections.abc import Mapping
from functools import partial

import pandas as pd

from premia.core.record import Record
from premia.evaluation.covariance import (
    BENCHMARK_MONTHS,
    ROLLING_MONTHS,
    overall_statistics,
    running_statistics,
)
from premia.evaluation.table import Table, Unavailable, show
from premia.report.figure import (
    Figure,
    Panels,
    line_style,
    month_axis,
    shade_crashes,
    zero_line,
)
from premia.report.page import Section, gather

# Statistic -> its label, and what it is multiplied by for display.
STATISTICS = {
    "score": ("Dawid-Sebastiani score (lower is better)", 1),
    "benchmark_score": ("Score of the idiosyncratic benchmark", 1),
    "score_gain": ("Score gain over the benchmark", 1),
    "score_gain_t": ("Newey-West t of the gain per asset", 1),
    "first_moment_r2": ("First-moment R², %", 100),
    "second_moment_r2": ("Second-moment R², %", 100),
    "total_r2": ("Total R² of the GLS factors, %", 100),
    "explained_variance": ("Variance predicted for factors, %", 100),
    "predicted_sharpe": ("Predicted maximal Sharpe ratio", 1),
    "cmve_sharpe": ("Realised Sharpe ratio of cMVE", 1),
    "equal_weight_sharpe": ("Realised Sharpe ratio of 1/N", 1),
    "predicted_volatility": ("Predicted volatility of 1/N, %", 100),
    "realised_volatility": ("Realised volatility of 1/N, %", 100),
}
FIT_PANELS = ("score_gain", "first_moment_r2", "second_moment_r2", "total_r2", "explained_variance")
SOURCE = "Filipovic and Schneider (2025)"
ROLLING = f"rolling {ROLLING_MONTHS} months"


def covariance_section(record: Record) -> Section:
    """Scores of the predicted mean and covariance, overall and over time."""
    return gather("Mean and covariance", partial(_parts, record))


def _parts(record: Record) -> list[str | Table | Figure]:
    if "covariance" not in record.diagnostics:
        raise Unavailable(
            "Covariance scores", "no test month has a risk model (try risk=factor or risk=coco)"
        )
    monthly = record.diagnostics["covariance"]
    overall = overall_statistics(monthly)
    parts: list[str | Table | Figure] = [_summary(overall), statistics_table({"Value": overall})]
    if len(monthly) > ROLLING_MONTHS:
        rolling = displayed(running_statistics(monthly, ROLLING_MONTHS))
        expanding = displayed(running_statistics(monthly, None))
        parts += [
            figure(rolling, expanding, record.simulated) for figure in (_fit_figure, _sharpe_figure)
        ]
    return parts


def _summary(overall: dict[str, float]) -> str:
    verdict = "better" if overall["score_gain"] > 0 else "no better"
    return (
        f"The predicted mean and covariance score {verdict} than the idiosyncratic benchmark. "
        f"They put the yearly volatility of 1/N at {overall['predicted_volatility']:.1%}, "
        f"against a realised {show(overall['realised_volatility'], '.1%')}."
    )


def statistics_table(columns: Mapping[str, dict[str, float]]) -> Table:
    """A column for each labelled result of `overall_statistics`."""
    rows = [
        (label, *(overall[name] * scale for overall in columns.values()))
        for name, (label, scale) in STATISTICS.items()
    ]
    return Table(
        "covariance",
        "Out-of-sample mean and covariance",
        pd.DataFrame(rows, columns=["Statistic", *columns]),
        "The benchmark has a zero mean, no correlation, and one variance for all assets, from the "
        f"last {BENCHMARK_MONTHS} months. Sharpe ratios and volatilities are yearly, before costs. "
        "cMVE here holds the unscaled weights, so its leverage follows its predicted Sharpe ratio.",
    )


def displayed(statistics: pd.DataFrame) -> pd.DataFrame:
    """From the first full rolling window, before which an expanding statistic is mostly noise."""
    scales = [STATISTICS[name][1] for name in statistics.columns]
    return statistics.iloc[ROLLING_MONTHS - 1 :].mul(scales)


def _fit_figure(rolling: pd.DataFrame, expanding: pd.DataFrame, simulated: bool) -> Figure:
    def draw(panels: Panels) -> None:
        for panel, name in zip(panels, FIT_PANELS, strict=False):
            months = month_axis(panel, rolling.index)
            panel.plot(months, rolling[name], label=ROLLING)
            panel.plot(months, expanding[name], label="expanding")
            zero_line(panel)
            panel.set_title(STATISTICS[name][0])
        months = month_axis(panels[-1], rolling.index)
        panels[-1].plot(months, rolling["realised_volatility"])
        panels[-1].plot(months, rolling["predicted_volatility"], "k--", label="predicted")
        panels[-1].set_title("Yearly volatility of 1/N, %")
        for panel in () if simulated else panels:
            shade_crashes(panel)

    title = "How well the mean and covariance fit, over time"
    return Figure("covariance_fit", title, draw, columns=2, rows=3, height=1.4, source=SOURCE)


def _sharpe_figure(rolling: pd.DataFrame, expanding: pd.DataFrame, simulated: bool) -> Figure:
    def draw(panels: Panels) -> None:
        cmve, equal = line_style("cmve"), line_style("equal_weight")
        windows = {ROLLING: rolling, "expanding": expanding}
        for panel, (title, statistics) in zip(panels, windows.items(), strict=True):
            months = month_axis(panel, statistics.index)
            panel.plot(months, statistics["cmve_sharpe"], label="cMVE, realised", **cmve)
            panel.plot(months, statistics["equal_weight_sharpe"], label="1/N, realised", **equal)
            panel.plot(
                months,
                statistics["predicted_sharpe"],
                ":",
                label="cMVE, predicted",
                color=cmve["color"],
            )
            zero_line(panel)
            panel.set_title(f"Yearly Sharpe ratio, {title}")
            if not simulated:
                shade_crashes(panel)

    predicted, realised = expanding[["predicted_sharpe", "cmve_sharpe"]].iloc[-1]
    note = (
        f"Before costs. Over all months, cMVE's Sharpe ratio was predicted at {show(predicted)} "
        f"and came out at {show(realised)}."
    )
    title = "Predicted and realised Sharpe ratios"
    return Figure("covariance_sharpe", title, draw, note, columns=2, source=SOURCE)
