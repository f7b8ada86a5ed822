"""The interface of experiment trackers, which mirror a run folder elsewhere."""

from abc import abstractmethod
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

import pandas as pd

from premia.core.component import Component
from premia.core.record import Record


@dataclass(frozen=True)
class Job:
    """A job that has ended. Only `record` and the files in `folder` hold stock-level rows."""

    name: str
    sweep: str | None  # shared by the jobs of one sweep
    config: dict[str, Any]
    folder: Path
    failed: bool = False
    metrics: dict[str, float] = field(default_factory=dict)
    record: Record | None = None  # None for a study or a failure
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    figures: dict[str, str] = field(default_factory=dict)  # SVG
    page: str | None = None  # the report, as HTML


class Tracker(Component):
    group: ClassVar[str] = "tracker"

    @abstractmethod
    def log(self, job: Job, workspace: Path) -> None:
        """Mirror the job. Any files go in `workspace`, which does not exist yet.

        The run folder is complete by now, and an error here only prints a warning.
        """
