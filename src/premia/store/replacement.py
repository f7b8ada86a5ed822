"""Replacing the files that premia wrote in a folder: all at once, on success, and no others.

New files are written to a stage. One rename then marks them ready, and from that moment the
replacement is certain: if its process is killed, the next one to use the folder completes it.
"""

import json
import logging
import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path

from premia.core.errors import ConfigError, DataError
from premia.core.fingerprint import file_checksum
from premia.store.locks import lock

log = logging.getLogger(__name__)

STAGE, READY = ".premia-stage", ".premia-ready"
MANIFEST = ".premia-files.json"  # of a folder that is not a run's

Owned = Mapping[str, str | None]
"""The files that premia wrote in a folder, each with its checksum then, if that was recorded."""


@contextmanager
def replacing(folder: Path) -> Iterator[Path]:
    """An empty stage, whose files replace those that this function last put in `folder`.

    Nothing changes if the block raises. A file in the way that premia did not write, or that has
    been changed since, raises a ConfigError.
    """
    with lock(folder), staging(folder) as stage:
        owned = _read_manifest(folder)
        refuse_changed(folder, owned)
        yield stage
        (stage / MANIFEST).write_text(json.dumps(checksums(stage), indent=2), encoding="utf-8")
        commit(folder, owned, index=MANIFEST)


@contextmanager
def staging(folder: Path) -> Iterator[Path]:
    """The folder's stage, empty, and removed afterwards. The caller holds the lock."""
    complete(folder)
    stage = folder / STAGE
    shutil.rmtree(stage, ignore_errors=True)
    (stage / "new").mkdir(parents=True)
    try:
        yield stage / "new"
    finally:
        shutil.rmtree(stage, ignore_errors=True)


def commit(folder: Path, owned: Owned, index: str) -> None:
    """Put the staged files in the place of the `owned` ones. `index` is the one that lists them."""
    stage = folder / STAGE
    names = _names(stage / "new")
    refuse_changed(folder, owned)
    refuse_foreign(folder, names, [*owned, index])
    aside = f"earlier_{datetime.now():%Y-%m-%d_%H-%M-%S_%f}"
    plan = {"old": dict(owned), "aside": aside}
    (stage / "plan.json").write_text(json.dumps(plan), encoding="utf-8")
    for path in [stage / "plan.json", *(stage / "new" / name for name in names)]:
        flush(path)
    stage.replace(folder / READY)
    complete(folder)


def complete(folder: Path) -> None:
    """Carry out a replacement that is ready. Each step can be repeated after a kill."""
    ready = folder / READY
    if not ready.exists():
        return
    if (ready / "plan.json").exists():
        plan = json.loads((ready / "plan.json").read_bytes())
        _clear(folder, plan["old"], folder / plan["aside"])
        (ready / "plan.json").unlink()
    for name in _names(ready / "new"):
        _move(ready / "new" / name, folder / name)
    shutil.rmtree(ready)


def refuse_changed(folder: Path, owned: Owned) -> None:
    """Stop if a file that premia wrote has been edited since."""
    changed = [
        name
        for name, written in owned.items()
        if written and (folder / name).is_file() and file_checksum(folder / name) != written
    ]
    if changed:
        raise ConfigError(
            f"In {folder}, {', '.join(changed)} changed after premia wrote it, and would be lost. "
            "Move or delete that, or choose another folder."
        )


def refuse_foreign(folder: Path, names: Iterable[str], owned: Iterable[str]) -> None:
    """Stop if writing one of `names` would replace something that premia did not write."""
    foreign = {name for name in set(names) - set(owned) if os.path.lexists(folder / name)}
    parents = {parent for name in names for parent in Path(name).parents}
    foreign |= {parent.as_posix() for parent in parents if (folder / parent).is_file()}
    if foreign:
        raise ConfigError(
            f"{folder} already holds {', '.join(sorted(foreign))}, which premia did not write. "
            "Move that away, or choose another folder."
        )


def checksums(folder: Path) -> dict[str, str]:
    """Of every file under `folder`, by its relative name."""
    return {name: file_checksum(folder / name) for name in _names(folder)}


def flush(path: Path) -> None:
    """Make sure that the file is on the disk before a rename says that it is whole."""
    with path.open("rb+") as file:
        os.fsync(file.fileno())


def _clear(folder: Path, old: Owned, aside: Path) -> None:
    """Delete the old files. One without a checksum may hold a user's edits, so it is kept."""
    for name, written in old.items():
        file = folder / name
        if not file.is_file() or not file.parent.resolve().is_relative_to(folder.resolve()):
            continue
        if written is None:
            _move(file, aside / name)
        else:
            file.unlink()
        for parent in Path(name).parents[:-1]:
            with suppress(OSError):  # it still holds files
                (folder / parent).rmdir()
    if aside.exists():
        log.warning("The earlier run's files had no checksums, so they are kept in %s.", aside)


def _move(source: Path, destination: Path) -> None:
    destination.parent.mkdir(parents=True, exist_ok=True)
    shutil.move(source, destination)


def _names(folder: Path) -> list[str]:
    files = (path for path in folder.rglob("*") if path.is_file())
    return sorted(path.relative_to(folder).as_posix() for path in files)


def _read_manifest(folder: Path) -> dict[str, str]:
    try:
        return dict(json.loads((folder / MANIFEST).read_bytes()))
    except FileNotFoundError:
        return {}
    except (ValueError, TypeError) as error:
        raise DataError(f"{folder / MANIFEST} is damaged. Choose another folder.") from error
