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

    name: str
    """Its overrides, as typed."""
    sweep: str | None
    """Shared by the jobs of one sweep; None outside one."""
    config: dict[str, Any]
    """Every setting, as plain values."""
    folder: Path
    """Its run folder."""
    failed: bool = False
    """Whether it ended in an error."""
    metrics: dict[str, float] = field(default_factory=dict)
    """The numbers of `metrics.json`."""
    record: Record | None = None
    """Its results; None for a study or a failure."""
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    """The report's tables, by name."""
    figures: dict[str, str] = field(default_factory=dict)
    """The report's figures as SVG, by name."""
    page: str | None = None
    """The report, as HTML."""
    overrides: Sequence[str] = ()
    """As typed on the command line, one by one."""
    swept: Sequence[str] = ()
    """The keys that vary within its sweep."""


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
