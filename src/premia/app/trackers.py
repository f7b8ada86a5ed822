"""The built-in trackers, and how a job reports to any tracker."""

import logging
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Literal

from pydantic import NonNegativeFloat

from premia.core.component import Many, register
from premia.core.errors import PremiaError
from premia.core.events import Event, listening
from premia.core.tracker import Job, Tracker, Watcher

log = logging.getLogger(__name__)


@register("none")
class NoTracker(Tracker):
    """The run folder alone."""

    def log(self, job: Job, workspace: Path) -> None:
        """There is nothing to do."""

    def watch(self, job: Job, workspace: Path) -> Watcher:
        """An earlier run's mirror stays, as it may not be uploaded yet."""
        return _Idle(self, workspace)


class _Idle(Watcher):
    def finish(self, job: Job) -> None:
        pass


@register("wandb")
class WeightsAndBiases(Tracker):
    """One Weights & Biases run a job, logged as it goes. See docs/tracking.md."""

    mode: Literal["offline", "online"] | None = None
    """null: as WANDB_MODE says; else online under `wandb agent`, and offline otherwise."""
    project: str | None = None
    """null: as WANDB_PROJECT says, or premia."""
    entity: str | None = None
    """A team. null: as WANDB_ENTITY says, or the account's default."""
    tags: Many[str] = ()
    """Beside those of WANDB_TAGS."""
    stock_level: bool = False
    """Also send the forecasts, the weights and the report's rows on single stocks."""
    wait: NonNegativeFloat = 6.0
    """Seconds that a finished job waits for its upload, which then goes on in the background."""

    def log(self, job: Job, workspace: Path) -> None:
        """Mirror the results of a job that was not watched."""
        self.watch(job, workspace).finish(job)

    def watch(self, job: Job, workspace: Path) -> Watcher:
        """Open the job's run."""
        from premia.app.mirror.watcher import WandbWatcher

        if os.environ.get("WANDB_MODE") == "disabled":
            return NoTracker().watch(job, workspace)
        return WandbWatcher(self, job, workspace)


class Tracked:
    """A tracker's hold on one job. Its faults are warnings, and each is given once."""

    def __init__(self, tracker: Tracker, job: Job, workspace: Path) -> None:
        self._name, self._deaf = tracker.name, False
        self._turn = threading.Lock()  # events come from any thread
        self._watcher: Watcher | None = None
        try:
            self._watcher = tracker.watch(job, workspace)
        except Exception as error:
            self._warn(error)

    def hear(self, event: Event) -> None:
        """Pass on an event."""
        if self._watcher is None or self._deaf:
            return
        try:
            with self._turn:
                self._watcher.hear(event)
        except Exception as error:
            self._deaf = True
            self._warn(error)

    def finish(self, job: Job) -> None:
        """Pass on the ended job. Only the first call counts."""
        watcher, self._watcher = self._watcher, None
        if watcher is None:
            return
        try:
            watcher.finish(job)
        except Exception as error:
            self._warn(error)

    def _warn(self, error: Exception) -> None:
        reason = error if isinstance(error, PremiaError) else repr(error)
        log.warning("tracker=%s failed; the run folder stands. %s", self._name, reason)


@contextmanager
def tracking(tracker: Tracker, job: Job, workspace: Path) -> Iterator[Tracked]:
    """The tracker hears the block's events. A job that leaves without `finish` has failed."""
    tracked = Tracked(tracker, job, workspace)
    try:
        with listening(tracked.hear):
            yield tracked
    finally:
        tracked.finish(replace(job, failed=True))
