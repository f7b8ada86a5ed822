"""The built-in trackers: Weights & Biases, and none."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import pandas as pd
from hydra.core.utils import env_override

from premia.core.component import Many, register
from premia.core.record import Record
from premia.core.tracker import Job, Tracker

if TYPE_CHECKING:
    from wandb import Run

YEAR, EPOCH = "monthly/year", "training/epochs"  # the x axes
# By default W&B records the host, the user, the git remote, paths, packages and console output,
# and its system monitor may ask a cloud metadata address where it runs.
PRIVATE = {
    "console": "off",
    "disable_code": True,
    "disable_git": True,
    "host": "premia",
    "program": "premia",
    "save_code": False,
    "username": "premia",
    "x_disable_machine_info": True,
    "x_disable_meta": True,
    "x_disable_stats": True,
    "x_save_requirements": False,
}


@register("none")
class NoTracker(Tracker):
    def log(self, job: Job, workspace: Path) -> None:
        """The run folder is the only record."""


@register("wandb")
class WeightsAndBiases(Tracker):
    mode: Literal["offline", "online"] = "offline"
    project: str = "premia"
    entity: str | None = None
    tags: Many[str] = ()
    stock_level: bool = False

    def log(self, job: Job, workspace: Path) -> None:
        stop_error_reports()
        import wandb

        workspace.mkdir()
        settings = wandb.Settings.model_validate({**PRIVATE, "silent": True, "symlink": False})
        # Files that await upload stay with the run instead of piling up in the home folder.
        with env_override({"WANDB_DATA_DIR": str(workspace)}):
            run = wandb.init(
                entity=self.entity,
                project=self.project,
                dir=workspace,
                name=job.name,
                group=job.sweep,
                tags=[*self.tags, *(["simulated"] if job.record and job.record.simulated else [])],
                config=job.config,
                mode=self.mode,
                reinit="create_new",
                settings=settings,
            )
            with run:
                self._fill(run, job)
                run.finish(exit_code=int(job.failed))

    def _fill(self, run: "Run", job: Job) -> None:
        import wandb

        if job.record is not None:
            run.define_metric("monthly/*", step_metric=YEAR, summary="none")
            run.define_metric("training/*", step_metric=EPOCH, summary="none")
            for row in (*_rows(monthly_series(job.record)), *_rows(training_series(job.record))):
                run.log(row)
        longest = max(map(len, job.tables.values()), default=0)
        wandb.Table.MAX_ROWS = max(wandb.Table.MAX_ROWS, longest)  # or it cuts them silently
        tables = {
            f"tables/{name}": wandb.Table(dataframe=frame, allow_mixed_types=True)
            for name, frame in job.tables.items()
        }
        pages = {f"figures/{name}": svg for name, svg in job.figures.items()}
        if job.page is not None:
            full = job.folder / "report.html"
            pages["report"] = full.read_text(encoding="utf-8") if self.stock_level else job.page
        run.log(tables | {key: wandb.Html(html, inject=False) for key, html in pages.items()})
        run.summary.update(job.metrics)
        if self.stock_level and job.record is not None:
            artifact = wandb.Artifact(f"stocks-{run.id}", type="dataset")
            for name in ("forecasts.parquet", "weights.parquet"):
                artifact.add_file(str(job.folder / name))
            run.log_artifact(artifact)


def stop_error_reports() -> None:
    """W&B reads this when it is imported."""
    os.environ["WANDB_ERROR_REPORTING"] = "false"


def monthly_series(record: Record) -> pd.DataFrame:
    """Each portfolio's returns when earned, and the forecasts' aggregates when made."""
    wide = record.returns.pivot(index="date", columns="portfolio")
    series = {
        f"monthly/{portfolio}/{name}": frame[portfolio]
        for name, frame in {
            "ret": wide["ret"],
            "turnover": wide["turnover"],
            "cumulative": wide["ret"].cumsum(),
            "cumulative_net": wide["net"].cumsum(),
        }.items()
        for portfolio in frame
    }
    means = record.forecasts.groupby("date")[["forecast", "se"]].mean()
    series |= {f"monthly/mean_{name}": means[name] for name in means}
    table = pd.DataFrame(series).sort_index()
    dates = pd.DatetimeIndex(table.index)
    return table.assign(**{YEAR: dates.year + dates.month / 12})


def training_series(record: Record) -> pd.DataFrame:
    """The refits' training curves, end to end."""
    curves = record.diagnostics["curves"]
    table = curves.pivot(index=["fit_date", "epoch"], columns="curve", values="value")
    return table.add_prefix("training/").assign(**{EPOCH: range(len(table))})


def _rows(table: pd.DataFrame) -> Iterator[dict[str, float]]:
    for row in table.to_dict("records"):
        yield {str(key): value for key, value in row.items() if pd.notna(value)}
