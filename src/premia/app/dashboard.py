"""The `premia-dashboard` command: the W&B workspace, defined in code."""

import argparse
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from premia.app.mirror.rows import CURVES, EPOCH, FIT_YEAR, YEAR
from premia.app.terminal import friendly_errors
from premia.core.errors import ConfigError, DataError, PremiaError
from premia.core.labels import flattened, overridden
from premia.store import Run, find_runs

PORTFOLIOS = ("robust", "hl_ew", "confident_hl_ew", "one_percent_hl_ew", "equal_weight")
"""Charted where there is no run to learn them from."""
GOALS = ("validation_loss", "oos_r2")


@dataclass(frozen=True)
class Chart:
    """`keys` are names that the tracker logs. A line's or a scatter's first key is its x axis."""

    kind: Literal["bar", "line", "scatter", "parallel", "importance", "table", "media"]
    title: str
    keys: tuple[str, ...]
    pattern: str | None = None
    """A line chart also takes every key that matches this, such as those of later runs."""
    settings: tuple[str, ...] = ()
    """The config keys that parallel coordinates start with."""


def layout(
    portfolios: Sequence[str] = PORTFOLIOS, settings: Sequence[str] = ("model.name",)
) -> dict[str, list[Chart]]:
    """The workspace's sections, for these portfolios and a sweep over these config keys."""

    def bars(title: str, metric: str) -> Chart:
        return Chart("bar", title, tuple(f"{name}/{metric}" for name in portfolios))

    def lines(title: str, *series: str) -> Chart:
        keys = (f"monthly/{name}/{one}" for name in portfolios for one in series)
        return Chart("line", title, (YEAR, *keys), f"^monthly/.+/({'|'.join(series)})$")

    chosen = (f"training/{name}" for name in CURVES)
    return {
        "After costs": [
            bars("Sharpe ratio after costs", "net_sharpe"),
            bars("Mean monthly return after costs", "net_mean"),
            lines("Sum of returns after costs", "cumulative_net"),
            lines("Turnover", "turnover"),
        ],
        "Before costs": [
            bars("Sharpe ratio before costs", "sharpe"),
            lines("Sum of returns before costs", "cumulative"),
        ],
        "Forecasts": [
            Chart("bar", "Out-of-sample R-squared", ("oos_r2",)),
            Chart("bar", "Rank IC", ("rank_ic",)),
            Chart("line", "Mean forecast", (YEAR, "monthly/mean_forecast")),
            Chart("line", "Mean standard error", (YEAR, "monthly/mean_se")),
        ],
        "Calibration": [
            Chart("bar", "Slope of returns on forecasts (1 is right)", ("calibration_slope",)),
            Chart("bar", "Coverage of 95% intervals (simulated data)", ("coverage",)),
            lines("Sums of forecasts and of returns", "cumulative_forecast", "cumulative"),
        ],
        "Training": [
            Chart("line", "Progress", ("_runtime", "progress/refits", "progress/months")),
            *(
                Chart("line", f"Each refit's {name}", (EPOCH,), rf"^training/\d+-\d+/{name}$")
                for name in CURVES
            ),
            Chart("line", "A module's own metrics", (EPOCH,), r"^training/\d+-\d+/own/"),
            Chart("line", "The chosen fits, end to end", (EPOCH, *chosen)),
            Chart("line", "Validation loss by refit", (FIT_YEAR, "refits/validation_loss")),
        ],
        "Across the sweep": [
            Chart("scatter", "Validation loss against R-squared", GOALS),
            Chart(
                "parallel",
                "Settings and results",
                (*GOALS, f"{portfolios[0]}/net_sharpe"),
                settings=tuple(settings),
            ),
            Chart("importance", "What moves the validation loss", ("validation_loss",)),
        ],
        "Report": [
            Chart("table", "Results", ("tables/headline",)),
            Chart("media", "Report", ("report",)),
        ],
    }


def layout_for(runs: Sequence[Run], portfolios: Sequence[str] = ()) -> dict[str, list[Chart]]:
    """The layout for the portfolios that these runs held, and the settings that they varied."""
    held: dict[str, None] = {}
    for run in runs:
        with suppress(DataError):  # it has no results
            parts = (key.rpartition("/") for key in run.metrics())
            held |= {name: None for name, _, metric in parts if metric == "net_mean"}
    configs = [flattened(run.info.config) for run in runs]
    typed = dict.fromkeys(key for run in runs for key in overridden(run.overrides))
    keys = [key for own in typed for key in (own, f"{own}.name")]
    varied = [key for key in keys if len({repr(config.get(key)) for config in configs}) > 1]
    return layout(portfolios or list(held) or PORTFOLIOS, varied or ["model.name"])


def workspace(entity: str, project: str, charts: Mapping[str, Sequence[Chart]]) -> Any:
    """A layout as a `wandb_workspaces` Workspace. Building it needs no server."""
    os.environ.setdefault("WANDB_ERROR_REPORTING", "false")  # which W&B reads when it is imported
    try:
        from wandb_workspaces import workspaces
    except ModuleNotFoundError as error:
        raise ConfigError(
            "Saving the workspace needs the extra `dashboard`: pip install wandb-workspaces"
        ) from error

    sections = [
        workspaces.Section(name=name, panels=[_panel(chart) for chart in own], is_open=True)
        for name, own in charts.items()
    ]
    return workspaces.Workspace(entity=entity, project=project, name="premia", sections=sections)


def main() -> None:
    """Print the charts or, given an entity, save them to W&B."""
    options = _parser().parse_args()
    with friendly_errors():
        folders = options.folders or filter(Path.is_dir, [Path("outputs")])
        charts = layout_for(find_runs(folders), options.portfolios)
        if options.entity is None:
            for name, own in charts.items():
                print(name, *(f"  {chart.title}: {_shown(chart)}" for chart in own), sep="\n")
            print("\nTo save it: wandb login, then premia-dashboard --entity YOUR_TEAM")
            return
        view = workspace(options.entity, options.project, charts)
        try:
            print(view.save().url)
        except Exception as error:
            raise PremiaError(
                f"W&B did not save the workspace: {error}\n"
                "It needs `wandb login`, and a project that already holds a run."
            ) from error


def _shown(chart: Chart) -> str:
    return ", ".join(filter(None, [*chart.settings, *chart.keys, chart.pattern]))


def _panel(chart: Chart) -> Any:
    from wandb_workspaces.reports.v2 import interface as panels

    first, *rest = chart.keys
    summaries = [panels.SummaryMetric(key) for key in chart.keys]
    match chart.kind:
        case "bar":  # by bare names, unlike the charts that set metrics against each other
            return panels.BarPlot(title=chart.title, metrics=[*chart.keys])
        case "line":
            return panels.LinePlot(
                title=chart.title, x=first, y=[*rest], metric_regex=chart.pattern
            )
        case "scatter":
            return panels.ScatterPlot(title=chart.title, x=summaries[0], y=summaries[1])
        case "parallel":
            axes: list[Any] = [*map(panels.Config, chart.settings), *summaries]
            columns = [panels.ParallelCoordinatesPlotColumn(axis) for axis in axes]
            return panels.ParallelCoordinatesPlot(title=chart.title, columns=columns)
        case "importance":
            return panels.ParameterImportancePlot(with_respect_to=first)
        case "table":
            return panels.WeavePanelSummaryTable(table_name=first)
        case "media":
            return panels.MediaBrowser(title=chart.title, media_keys=[first])


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="premia-dashboard", description="Show the W&B workspace, or save it to a project."
    )
    parser.add_argument(
        "folders",
        nargs="*",
        type=Path,
        metavar="FOLDER",
        help="the runs whose portfolios and settings to chart (default: those in outputs)",
    )
    parser.add_argument("--entity", help="your W&B user or team; without it nothing is sent")
    parser.add_argument("--project", default=os.environ.get("WANDB_PROJECT", "premia"))
    parser.add_argument("--portfolios", nargs="+", default=(), help="give these bars instead")
    return parser
