"""The interface of experiment trackers, which mirror a job elsewhere."""

import shutil
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

import pandas as pd

from premia.core.component import Component
from premia.core.events import Event
from premia.core.record import Record


@dataclass(frozen=True)
class Job:
    """A job, whose results are filled in when it ends.

    Only `record` and the files in `folder` hold stock-level rows.
    """

    name: str  # its overrides, as typed
    sweep: str | None  # shared by the jobs of one sweep
    config: dict[str, Any]
    folder: Path
    failed: bool = False
    metrics: dict[str, float] = field(default_factory=dict)
    record: Record | None = None  # None for a study or a failure
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    figures: dict[str, str] = field(default_factory=dict)  # SVG
    page: str | None = None  # the report, as HTML
    overrides: Sequence[str] = ()
    swept: Sequence[str] = ()  # the keys that vary within its sweep


class Tracker(Component):
    """Mirrors jobs. Write `log` to get each when it ends, and `watch` to follow it as it runs.

    An error in a tracker only prints a warning.
    """

    group: ClassVar[str] = "tracker"

    @abstractmethod
    def log(self, job: Job, workspace: Path) -> None:
        """Mirror a job that has ended. Any files go in `workspace`, which does not exist yet."""

    def watch(self, job: Job, workspace: Path) -> "Watcher":
        """Start to follow a job that has read no data yet. The job waits, so return at once."""
        return Watcher(self, workspace)


class Watcher:
    """Follows one job. This one ignores the events, and hands the ended job to `Tracker.log`."""

    def __init__(self, tracker: Tracker, workspace: Path) -> None:
        self.tracker, self.workspace = tracker, workspace

    def hear(self, event: Event) -> None:
        """Take an event as it happens, one at a time. The job waits for this."""

    def finish(self, job: Job) -> None:
        """Take the job, once it has failed or its folder is complete. A killed job never comes."""
        shutil.rmtree(self.workspace, ignore_errors=True)  # an earlier run's, in a reused folder
        self.tracker.log(job, self.workspace)
