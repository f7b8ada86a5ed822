"""Opening a run's folder: what state it is in, what it holds, and finding it again."""

import json
import math
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from premia.core.errors import DataError, PremiaError
from premia.core.record import Record
from premia.store.locks import is_locked, lock
from premia.store.replacement import READY, STAGE, complete
from premia.store.run_files import ATTEMPT, INFO, RunInfo, read_info, read_record

Status = Literal["running", "finished", "failed", "crashed"]


@dataclass(frozen=True)
class Run:
    """A run folder, opened for reading. A run is `crashed` if it died before it could say so."""

    path: Path
    info: RunInfo
    status: Status

    @property
    def overrides(self) -> list[str]:
        """The command line's overrides, as typed."""
        return self.info.overrides

    @property
    def error(self) -> str | None:
        """Why the run did not finish."""
        crashed = self.status == "crashed" and self.info.error is None
        return "The process ended before the run did." if crashed else self.info.error

    def metrics(self) -> dict[str, float]:
        """The content of metrics.json. Any damage raises a DataError."""
        with self._reading("metrics.json"):
            stored = json.loads((self.path / "metrics.json").read_bytes())
            return {key: math.nan if v is None else float(v) for key, v in stored.items()}

    def record(self, only: Collection[str] | None = None) -> Record:
        """All that the run stored. Any damage raises a DataError.

        With `only`, it is quicker, and holds just those diagnostics and no weights.
        """
        with self._reading("forecasts.parquet"):
            return read_record(self.path, self.info, only)

    @contextmanager
    def _reading(self, file: str) -> Iterator[None]:
        if self.status != "finished":
            raise DataError(f"The run in {self.path} has no results: it is {self.status}.")
        if file not in self.info.files:
            raise DataError(f"The run in {self.path} is a study, which has no {file}.")
        try:
            yield
        except PremiaError:
            raise
        except Exception as error:  # the parsers raise all sorts on a damaged file
            raise DataError(f"The run in {self.path} is damaged: {error!r}") from error


def open_run(path: Path | str) -> Run:
    """The run in a folder. Until a rerun there has finished, this is still the earlier run."""
    path = Path(path).expanduser()
    if (path / READY).exists():
        try:
            with lock(path):
                complete(path)
        except OSError as error:
            raise DataError(f"The run in {path} is half moved into place: {error}") from error
    return _opened(path, INFO)


def last_attempt(path: Path) -> Run:
    """The run last started in a folder, even if it failed and left an earlier one standing."""
    try:
        return _opened(path, ATTEMPT)
    except DataError:
        return open_run(path)


def find_runs(paths: Iterable[Path | str]) -> list[Run]:
    """Every run at or under the given folders, once each, whatever its status."""
    runs: dict[Path, Run] = {}
    for path in [paths] if isinstance(paths, str | Path) else paths:
        path = Path(path).expanduser()
        if not path.is_dir():
            raise DataError(f"There is no folder {path}.")
        found = [file.parent for file in path.rglob(INFO)]
        folders = [folder for folder in found if folder.parent.name not in (STAGE, READY)]
        for folder in sorted(folders, key=lambda f: [part.zfill(9) for part in f.parts]):
            try:
                run = open_run(folder)
            except DataError as error:
                run = Run(folder, RunInfo(status="failed", error=str(error)), "failed")
            runs.setdefault(folder.resolve(), run)
    return list(runs.values())


def _opened(folder: Path, file: str) -> Run:
    info = read_info(folder / file)
    if info.status != "running" or is_locked(folder):
        return Run(folder, info, info.status)
    info = read_info(folder / file)  # it may have ended just now
    return Run(folder, info, "crashed" if info.status == "running" else info.status)
