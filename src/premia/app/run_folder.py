"""A run's folder: who may write it, what state it is in, and finding it again.

`run.json` lists the files that the run wrote. A later run in the same folder deletes exactly
those, and says `finished` only after its own last file is in place.
"""

import json
import logging
import math
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from filelock import BaseFileLock, FileLock, Timeout

from premia.app.run_files import FORMAT, RunInfo, read_record
from premia.app.worker import describe
from premia.core.errors import ConfigError, DataError
from premia.core.record import Record

log = logging.getLogger(__name__)

Status = Literal["running", "finished", "failed", "crashed"]
INFO, LOCK, STAGE = "run.json", ".premia-lock", ".premia-stage"
TRACKER = "tracker"


@dataclass(frozen=True)
class Run:
    """A run folder, opened for reading. A run is `crashed` if it died before it could say so."""

    path: Path
    info: RunInfo
    status: Status

    @property
    def overrides(self) -> list[str]:
        return self.info.overrides

    @property
    def error(self) -> str | None:
        crashed = self.status == "crashed" and self.info.error is None
        return "The process ended before the run did." if crashed else self.info.error

    def metrics(self) -> dict[str, float]:
        self._require("metrics.json")
        stored = json.loads((self.path / "metrics.json").read_bytes())
        return {key: math.nan if value is None else value for key, value in stored.items()}

    def record(self) -> Record:
        self._require("forecasts.parquet")
        try:
            return read_record(self.path, self.info)
        except (OSError, ValueError) as error:
            raise DataError(f"The run in {self.path} is damaged: {error}") from error

    def _require(self, file: str) -> None:
        if self.status != "finished":
            raise DataError(f"The run in {self.path} has no results: it is {self.status}.")
        if file not in self.info.files:
            raise DataError(f"The run in {self.path} is a study, which has no {file}.")


def open_run(path: Path | str) -> Run:
    path = Path(path)
    info = _read_info(path)
    if info.status != "running" or _is_locked(path):
        return Run(path, info, info.status)
    info = _read_info(path)  # it may have ended just now
    return Run(path, info, "crashed" if info.status == "running" else info.status)


def find_runs(paths: Iterable[Path | str]) -> list[Run]:
    """Every run at or under the given folders, once each, whatever its status."""
    runs: dict[Path, Run] = {}
    for path in map(Path, paths):
        if not path.is_dir():
            raise DataError(f"There is no folder {path}.")
        folders = [file.parent for file in path.rglob(INFO)]
        for folder in sorted(folders, key=lambda f: [part.zfill(9) for part in f.parts]):
            try:
                run = open_run(folder)
            except DataError as error:
                run = Run(folder, RunInfo(status="failed", error=str(error)), "failed")
            runs.setdefault(folder.resolve(), run)
    return list(runs.values())


class Writer:
    """The one process that may write a folder. Get it from `claim`."""

    def __init__(self, path: Path, info: RunInfo) -> None:
        self.path, self.info = path, info

    def update(self, **changes: object) -> None:
        info = self.info.model_copy(update=changes)
        partial = self.path / f"{STAGE}.json"
        try:
            partial.write_text(info.model_dump_json(indent=2) + "\n", encoding="utf-8")
            _flush(partial)
            partial.replace(self.path / INFO)
        finally:
            partial.unlink(missing_ok=True)
        self.info = info

    @contextmanager
    def adding(self) -> Iterator[Path]:
        """A scratch folder, whose files are moved into place once all are written."""
        stage = self.path / STAGE
        shutil.rmtree(stage, ignore_errors=True)
        stage.mkdir()
        try:
            yield stage
            files = sorted(p.relative_to(stage) for p in stage.rglob("*") if p.is_file())
            self.reserve(*(file.as_posix() for file in files))
            for file in files:
                _flush(stage / file)
                (self.path / file).parent.mkdir(parents=True, exist_ok=True)
                (stage / file).replace(self.path / file)
        finally:
            shutil.rmtree(stage, ignore_errors=True)

    def reserve(self, *names: str) -> None:
        """List files as this run's before they exist, so that a kill leaves none unlisted."""
        _refuse_foreign(self.path, names, self.info.files)
        self.update(files=[*self.info.files, *names])


def lock(path: Path) -> BaseFileLock:
    """The lock on a run's or a sweep's folder. It ends with its process, however that ends."""
    path.mkdir(parents=True, exist_ok=True)
    if _is_locked(path):
        log.warning("Waiting for another run that is writing to %s.", path)
    return FileLock(path / LOCK)


@contextmanager
def claim(path: Path, info: RunInfo, outputs: Iterable[str] = ()) -> Iterator[Writer]:
    """Lock a folder and clear its last run. An error before the run is `finished` fails it.

    `outputs` are checked at once against the user's own files, before any work is wasted.
    """
    with lock(path):
        earlier = _read_info(path).files if (path / INFO).exists() else []
        _refuse_foreign(path, outputs, earlier)
        writer = Writer(path, info)
        writer.update(status="running", started=datetime.now(UTC), files=earlier)
        try:
            _delete(path, earlier)
            writer.update(files=[])
            yield writer
        except BaseException as error:
            if writer.info.status == "running":
                with suppress(OSError):  # on a full disk it stays so, and reads as crashed
                    writer.update(status="failed", error=describe(error))
            raise


def _read_info(path: Path) -> RunInfo:
    try:
        stored = json.loads((path / INFO).read_bytes())
        if stored["format"] > FORMAT:
            raise DataError(f"The run in {path} was written by a newer premia. Upgrade to open it.")
        return RunInfo.model_validate(stored)
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise DataError(f"{path / INFO} is missing, damaged or not premia's.") from error


def _is_locked(path: Path) -> bool:
    try:
        with FileLock(path / LOCK, blocking=False):
            return False
    except Timeout:
        return True
    except OSError:  # a read-only copy, which nobody is writing
        return False


def _refuse_foreign(path: Path, names: Iterable[str], own: list[str]) -> None:
    if foreign := [name for name in names if name not in own and os.path.lexists(path / name)]:
        raise ConfigError(
            f"{path} already holds {', '.join(foreign)}, which no premia run there wrote. "
            "Move that away, or choose another hydra.run.dir."
        )


def _delete(path: Path, names: list[str]) -> None:
    for name in names:
        file = path / name
        if not file.parent.resolve().is_relative_to(path.resolve()):
            continue
        if name == TRACKER:
            shutil.rmtree(file, ignore_errors=True)
        else:
            file.unlink(missing_ok=True)
        if file.parent != path:
            with suppress(OSError):  # it still holds files
                file.parent.rmdir()


def _flush(path: Path) -> None:
    with path.open("rb+") as file:
        os.fsync(file.fileno())
