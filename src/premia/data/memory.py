"""Refusing a panel that does not fit, before the system starts to swap."""

from pathlib import Path

import numpy as np

from premia.core.arrays import Floats
from premia.core.errors import DataError

_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def require_memory(size: int, what: str) -> None:
    import psutil

    free = psutil.virtual_memory().available
    if _CONTAINER_LIMIT.is_file() and (limit := _CONTAINER_LIMIT.read_text().strip()).isdecimal():
        free = min(free, int(limit))
    if size > free:
        raise _too_large(size, what, f"{free / 1e9:.1f} GB is free")


def empty_matrix(rows: int, columns: int, label: str) -> Floats:
    """The float32 matrix of a panel, if it fits beside the narrow columns of each row."""
    size = rows * (4 * columns + 100)
    what = f"{label}, with {rows:,} rows and {columns:,} characteristics,"
    require_memory(size, what)
    try:
        return np.empty((rows, columns), np.float32)
    except MemoryError as error:
        raise _too_large(size, what, "this process may not use that much") from error


def _too_large(size: int, what: str, limit: str) -> DataError:
    return DataError(
        f"{what} is too large for memory: it needs about {size / 1e9:.1f} GB, and {limit}. Take "
        "fewer columns (data.characteristics) or months (data.start), or use a larger machine."
    )
