"""Writing a run's folder.

`run.json` lists the files that the run wrote, with their checksums. A later run in the same
folder replaces exactly those, and only when it has succeeded. Until then it keeps its own status
in another file, so a typo or a crash never costs a finished run.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

from premia.core.errors import ConfigError, PremiaError
from premia.core.record import Record
from premia.evaluation.metrics import metrics
from premia.report.page import Section
from premia.report.run import write_report
from premia.store import replacement
from premia.store.locks import lock
from premia.store.provenance import versions
from premia.store.run_files import (
    ATTEMPT,
    INFO,
    RESULTS,
    TRACKER,
    RunInfo,
    described,
    read_info,
    write_record,
)


class Writer:
    """The one process that may write a folder. Get it from `claim`, and write into `stage`."""

    def __init__(self, path: Path, stage: Path, info: RunInfo) -> None:
        earlier = read_info(path / INFO) if (path / INFO).exists() else RunInfo()
        tried = read_info(path / ATTEMPT) if (path / ATTEMPT).exists() else earlier
        files = sorted({*earlier.files, *tried.files})  # premia's to replace, until it has
        inherited = {"started": datetime.now(UTC), "files": files, "checksums": earlier.checksums}
        self.path, self.stage, self.info = path, stage, info.model_copy(update=inherited)
        self._owned = earlier.owned()
        self._file = path / (ATTEMPT if earlier.status == "finished" else INFO)

    def update(self, **changes: object) -> None:
        """Change fields of the run's `RunInfo`, on the disk too."""
        info = self.info.model_copy(update=changes)
        partial = self.path / f"{replacement.STAGE}.json"
        try:
            _write_info(partial, info)
            replacement.flush(partial)
            partial.replace(self._file)
        finally:
            partial.unlink(missing_ok=True)
        self.info = info

    def add_report(self, record: Record) -> list[Section]:
        """Stage the report, which links the results that are staged already."""
        results = sorted(path.name for path in self.stage.iterdir() if path.is_file())
        return write_report(record, self.stage, beside=[*results, INFO])

    def finish(self, **changes: object) -> None:
        """Put the staged files in the place of the earlier run's, and call the run finished."""
        checksums = replacement.checksums(self.stage)
        files = [*checksums, *({TRACKER} & set(self.info.files))]
        done = {"status": "finished", "files": files, "checksums": checksums}
        info = self.info.model_copy(update={**done, "versions": versions(), **changes})
        _write_info(self.stage / INFO, info)
        replacement.commit(self.path, self._owned, index=INFO)
        self.info, self._file = info, self.path / INFO
        (self.path / ATTEMPT).unlink(missing_ok=True)


@contextmanager
def claim(path: Path, info: RunInfo, outputs: Sequence[str] = ()) -> Iterator[Writer]:
    """Lock a folder for a run. An error before `Writer.finish` marks that run as failed.

    Before any work is wasted, it refuses a run that would replace one of `info.inputs`, a file
    that the user changed, or a file of the user's that has the name of one of the `outputs`.
    """
    with lock(path), replacement.staging(path) as stage:
        writer = Writer(path, stage, info)
        listed = writer.info.files
        _refuse_inputs(path, info.inputs, listed)
        replacement.refuse_changed(path, writer.info.owned())
        replacement.refuse_foreign(path, outputs, listed)
        writer.update(files=sorted({*listed, *({TRACKER} & set(outputs))}))
        try:
            yield writer
        except BaseException as error:
            if writer.info.status == "running":
                with suppress(OSError):  # on a full disk it stays so, and reads as crashed
                    writer.update(status="failed", error=describe(error))
            raise


def mark_failed(path: Path, info: RunInfo, error: BaseException) -> None:
    """Record a run that was refused, or that died before it could say so. No file is replaced."""
    with lock(path), replacement.staging(path) as stage:
        Writer(path, stage, info).update(status="failed", error=describe(error))


def save(record: Record, folder: Path | str, report: bool = True, **info: object) -> Path:
    """Store a run as the command does, and return its folder. `info` are fields of `RunInfo`."""
    folder = Path(folder).expanduser()
    own = {"config": record.config, "overrides": record.overrides, **described(record)}
    with claim(folder, RunInfo.model_validate(own | info), RESULTS) as writer:
        write_record(writer.stage, record, metrics(record))
        if report:
            writer.add_report(record)
        writer.finish()
    return folder


def describe(error: BaseException) -> str:
    """An error as `run.json` and the terminal give it."""
    return str(error) if isinstance(error, PremiaError) else f"{type(error).__name__}: {error}"


def _refuse_inputs(folder: Path, inputs: Mapping[str, str], listed: list[str]) -> None:
    read = {Path(name).resolve() for name in inputs}
    if shared := [name for name in [*listed, INFO] if (folder / name).resolve() in read]:
        raise ConfigError(
            f"This run reads {folder / shared[0]}, and would replace it. Choose another folder."
        )


def _write_info(path: Path, info: RunInfo) -> None:
    path.write_text(info.model_dump_json(indent=2) + "\n", encoding="utf-8")
