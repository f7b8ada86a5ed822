"""One job's W&B run: what it is called, and what goes into it."""

import json
import os
import shutil
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
import yaml

from premia.app.mirror.link import connect
from premia.app.mirror.privacy import Censor
from premia.app.mirror.rows import AXES, History
from premia.core.events import Event
from premia.core.labels import LONGEST, overridden, short_name
from premia.core.tracker import Job, Watcher

if TYPE_CHECKING:
    from premia.app.trackers import WeightsAndBiases

OFFLINE_SECONDS = 60  # an offline run waits for the disk alone
STOCK_FILES = ("forecasts.parquet", "weights.parquet")


class WandbWatcher(Watcher):
    """Opens the run at once, and logs each event as it comes."""

    tracker: "WeightsAndBiases"

    def __init__(self, tracker: "WeightsAndBiases", job: Job, workspace: Path) -> None:
        super().__init__(tracker, workspace)
        self._link = connect(own_run_id=job.sweep is not None)
        self._censor, self._history = Censor(job.config, job.folder), History()
        self._earlier = list(workspace.glob("wandb/*run-*"))  # in a reused folder
        variable = os.environ.get
        under_agent = "online" if variable("WANDB_SWEEP_ID") else "offline"
        self._mode = tracker.mode or variable("WANDB_MODE") or under_agent
        arguments = {
            "mode": self._mode,
            "entity": tracker.entity,
            "project": tracker.project,
            "dir": Path(variable("WANDB_DIR") or workspace).absolute(),
            "name": run_name(job),
            "group": variable("WANDB_RUN_GROUP") or job.sweep,
            "tags": [*tracker.tags, *filter(None, variable("WANDB_TAGS", "").split(","))],
            "config": self._censor.config,
        }
        self._link.send(open={"arguments": arguments, "axes": AXES})

    def hear(self, event: Event) -> None:
        """Log the event's rows."""
        for row in self._history.rows(event):
            self._link.send(log=row)

    def finish(self, job: Job) -> None:
        """Send the results, and wait a little for them to arrive."""
        pages = {f"figures/{name}": svg for name, svg in job.figures.items()}
        stocks = self.tracker.stock_level and job.record is not None
        if job.page is not None:
            pages["report"] = (
                (job.folder / "report.html").read_text("utf-8") if stocks else job.page
            )
        ending = {
            "failed": job.failed,
            "tags": ["simulated"] if job.record and job.record.simulated else [],
            "metrics": job.metrics,
            "tables": {f"tables/{name}": self._table(frame) for name, frame in job.tables.items()},
            "pages": {key: self._censor.text(page) for key, page in pages.items()},
            "files": [(job.folder / name).absolute() for name in STOCK_FILES if stocks],
        }
        self._link.send(finish=ending)
        if not job.failed:  # else the folder keeps the earlier run's results, and so its mirror
            for folder in self._earlier:
                shutil.rmtree(folder, ignore_errors=True)
        self._link.wait(OFFLINE_SECONDS if self._mode == "offline" else self.tracker.wait)

    def _table(self, frame: pd.DataFrame) -> dict[str, Any]:
        text = frame.to_json(orient="values", date_format="iso", date_unit="s", double_precision=15)
        rows = [
            [self._censor.text(cell) if isinstance(cell, str) else cell for cell in row]
            for row in json.loads(text)
        ]
        return {"columns": [str(column) for column in frame.columns], "data": rows}


def run_name(job: Job) -> str:
    """Its `name`, or `WANDB_NAME`, or the overrides that vary within its sweep, or all of them."""
    if given := job.config.get("name") or os.environ.get("WANDB_NAME"):
        return str(given)
    settings, swept = overridden(job.overrides), {key.lstrip("+~") for key in job.swept}
    if proposed := os.environ.get("WANDB_SWEEP_PARAM_PATH"):  # by `wandb agent`
        swept |= yaml.safe_load(Path(proposed).read_bytes()).keys()
    name = short_name({key: settings[key] for key in settings if key in swept} or settings)
    cut = f"{name[: LONGEST - 1]}\N{HORIZONTAL ELLIPSIS}"
    return cut if len(name) > LONGEST and not swept else name or "defaults"
