"""The `premia-dashboard` command: the W&B workspace, defined in code."""

import argparse
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from premia.app.terminal import friendly_errors
from premia.app.trackers import EPOCH, YEAR, stop_error_reports
from premia.core.errors import PremiaError

PORTFOLIOS = ("hl_ew", "confident_hl_ew", "low_confident_hl_ew", "one_percent_hl_ew")
CURVES = ("train_loss", "validation_loss")


@dataclass(frozen=True)
class Chart:
    """`keys` are names that the tracker logs. A line's or a scatter's first key is its x axis."""

    kind: Literal["bar", "line", "scatter", "table", "media"]
    title: str
    keys: tuple[str, ...]


def layout(portfolios: Sequence[str] = PORTFOLIOS) -> dict[str, list[Chart]]:
    """The workspace's sections."""

    def bars(title: str, metric: str) -> Chart:
        return Chart("bar", title, tuple(f"{name}/{metric}" for name in portfolios))

    def lines(title: str, series: str) -> Chart:
        return Chart("line", title, (YEAR, *(f"monthly/{name}/{series}" for name in portfolios)))

    return {
        "Portfolios": [
            bars("Sharpe ratio", "sharpe"),
            bars("Sharpe ratio net of costs", "net_sharpe"),
            bars("Mean monthly return", "mean"),
            lines("Sum of returns", "cumulative"),
            lines("Sum of returns net of costs", "cumulative_net"),
            lines("Turnover", "turnover"),
        ],
        "Forecasts": [
            Chart("bar", "Out-of-sample R-squared", ("oos_r2",)),
            Chart("bar", "Rank IC", ("rank_ic",)),
            Chart("scatter", "Validation loss against R-squared", ("validation_loss", "oos_r2")),
            Chart("line", "Mean forecast", (YEAR, "monthly/mean_forecast")),
            Chart("line", "Mean standard error", (YEAR, "monthly/mean_se")),
        ],
        "Training": [
            Chart("line", "Networks' losses", (EPOCH, *(f"training/{name}" for name in CURVES)))
        ],
        "Report": [
            Chart("table", "Results", ("tables/headline",)),
            Chart("media", "Report", ("report",)),
        ],
    }


def workspace(entity: str, project: str, portfolios: Sequence[str] = PORTFOLIOS) -> Any:
    """The layout as a `wandb_workspaces` Workspace. Building it needs no server."""
    stop_error_reports()
    from wandb_workspaces import workspaces

    sections = [
        workspaces.Section(name=name, panels=[_panel(chart) for chart in charts], is_open=True)
        for name, charts in layout(portfolios).items()
    ]
    return workspaces.Workspace(entity=entity, project=project, name="premia", sections=sections)


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="premia-dashboard", description="Show the W&B workspace, or save it to a project."
    )
    parser.add_argument("--entity", help="your W&B user or team; without it nothing is sent")
    parser.add_argument("--project", default="premia")
    parser.add_argument("--portfolios", nargs="+", default=PORTFOLIOS, help="those to chart")
    arguments = parser.parse_args()
    if arguments.entity is None:
        for name, charts in layout(arguments.portfolios).items():
            print(name, *(f"  {c.title}: {', '.join(c.keys)}" for c in charts), sep="\n")
        print("\nTo save it: wandb login, then premia-dashboard --entity YOUR_TEAM")
        return
    view = workspace(arguments.entity, arguments.project, arguments.portfolios)
    with friendly_errors():
        try:
            print(view.save().url)
        except Exception as error:
            raise PremiaError(
                f"W&B did not save the workspace: {error}\n"
                "It needs `wandb login`, and a project that already holds a run."
            ) from error


def _panel(chart: Chart) -> Any:
    from wandb_workspaces.reports.v2 import interface as panels

    first, *rest = chart.keys
    match chart.kind:
        case "bar":
            metrics: list[Any] = [panels.SummaryMetric(key) for key in chart.keys]
            return panels.BarPlot(title=chart.title, metrics=metrics)
        case "line":
            return panels.LinePlot(title=chart.title, x=first, y=[*rest])
        case "scatter":
            x, y = map(panels.SummaryMetric, chart.keys)
            return panels.ScatterPlot(title=chart.title, x=x, y=y)
        case "table":
            return panels.WeavePanelSummaryTable(table_name=first)
        case "media":
            return panels.MediaBrowser(title=chart.title, media_keys=[first])
