"""How much memory a run may use, and refusing what does not fit before the system swaps."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from premia.core.arrays import Floats
from premia.core.errors import DataError

_MEMBERSHIP = Path("/proc/self/cgroup")
_GROUPS = Path("/sys/fs/cgroup")
# For each version of control groups: the file of the limit, and the statistic of the memory that
# processes hold. Cached files count as free, since the system gives them up.
_VERSION_1 = ("memory.limit_in_bytes", "total_rss")
_VERSION_2 = ("memory.max", "anon")
_ROW_BYTES = 100  # a row's keys, returns and other narrow columns
_FEWER = "Take fewer columns (data.characteristics) or months (data.start)"


def available_memory() -> int:
    """The bytes that this process may still take, within the limits of its container or job."""
    import psutil

    return min([int(psutil.virtual_memory().available), *_room_in_control_groups()])


def _room_in_control_groups() -> Iterator[int]:
    """SLURM limits a job some levels above the group of its task, so each level is read."""
    for line in _MEMBERSHIP.read_text().splitlines() if _MEMBERSHIP.is_file() else ():
        _, controllers, path = line.split(":", maxsplit=2)
        if controllers and "memory" not in controllers.split(","):
            continue
        limit_file, held = _VERSION_1 if controllers else _VERSION_2
        own = Path(path.lstrip("/"))
        for level in (own, *own.parents):
            group = _GROUPS / controllers / level
            try:
                limit = (group / limit_file).read_text().strip()
                statistics = dict(map(str.split, (group / "memory.stat").read_text().splitlines()))
            except OSError:  # a level without the controller, or outside this container's view
                continue
            if limit.isdecimal():
                yield max(int(limit) - int(statistics.get(held, 0)), 0)


def require_memory(size: int, what: str, remedy: str = _FEWER) -> None:
    """Stop unless `size` bytes are free for `what`."""
    if size > (free := available_memory()):
        raise _too_large(size, what, f"{free / 1e9:.1f} GB is free", remedy)


def empty_matrix(rows: int, columns: int, label: str, remedy: str = _FEWER) -> Floats:
    """The float32 matrix of a panel, if it fits beside the narrow columns of each row."""
    size = rows * (4 * columns + _ROW_BYTES)
    what = f"{label}, with {rows:,} rows and {columns:,} characteristics,"
    require_memory(size, what, remedy)
    try:
        return np.empty((rows, columns), np.float32)
    except MemoryError as error:
        raise _too_large(size, what, "this process may not use that much", remedy) from error


def simulated_matrix(assets: int, months: int, columns: int, working_bytes: int) -> Floats:
    """The matrix of a simulated panel, if `working_bytes` for each value fit beside it."""
    rows, remedy = assets * months, "Lower data.assets, data.months or data.characteristics"
    size = rows * ((4 + working_bytes) * columns + 2 * _ROW_BYTES)
    what = f"A simulation of {assets:,} assets, {months:,} months and {columns:,} characteristics"
    require_memory(size, what, remedy)
    return empty_matrix(rows, columns, "The simulation", remedy)


def _too_large(size: int, what: str, limit: str, remedy: str) -> DataError:
    return DataError(
        f"{what} is too large for memory: it needs about {size / 1e9:,.1f} GB, and {limit}. "
        f"{remedy}, or use a larger machine."
    )
