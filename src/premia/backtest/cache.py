"""The disk cache: one checksummed file of `.npy` arrays an entry, least recently used out first."""

import logging
import os
import shutil
import threading
import uuid
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import numpy as np
import xxhash
from numpy.lib.format import read_array, write_array
from numpy.typing import NDArray

from premia.core.arrays import Arrays
from premia.core.services import Cache

log = logging.getLogger(__name__)

SUFFIX = ".premia-cache"  # nothing else in the folder is ever deleted
HEADER = 256  # bytes allowed for the description of one array


class DiskCache:
    """Safe to share between processes: an entry appears whole, by a rename, or not at all."""

    def __init__(self, folder: Path, max_bytes: float) -> None:
        self.folder, self.max_bytes = folder, max_bytes
        self.hits = self.misses = 0
        self._room = 0.0  # bytes that may be written before the folder is measured again
        self._warned = False

    def load(self, key: str) -> Arrays | None:
        """The entry's arrays; None if it is absent or damaged."""
        path = self._path(key)
        try:
            arrays = _read(path)
        except Exception:  # damaged headers raise all sorts, from tokenising to memory errors
            self.misses += 1
            return None
        with suppress(OSError):
            os.utime(path)
        self.hits += 1
        return arrays

    def store(self, key: str, arrays: Arrays) -> None:
        """Write an entry, evicting those used longest ago. Without room for it, only warn."""
        size = HEADER + sum(HEADER + array.nbytes for array in arrays.values())
        if size > self.max_bytes:
            return self._warn(f"an entry of {size / 1e9:.3g} GB exceeds cache.max_gb")
        path = self._path(key)
        # Bearing the suffix, a killed writer's leftover is counted and evicted like any entry.
        partial = path.with_name(f"partial-{uuid.uuid4().hex}{SUFFIX}")
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            if size > self._room:
                self._room = max(size, self.max_bytes / 50)
                self._shrink_to(self.max_bytes - self._room)
            self._room -= size
            disk = shutil.disk_usage(self.folder)
            if disk.free - size < min(1e9, disk.total / 2):  # leave room for the results
                return self._warn("the disk is nearly full")
            _write(partial, path.name, arrays)
            partial.replace(path)
        except OSError as error:
            self._warn(str(error))
        finally:
            with suppress(OSError):
                partial.unlink()

    def _path(self, key: str) -> Path:
        return self.folder / (xxhash.xxh3_128_hexdigest(key.encode()) + SUFFIX)

    def _shrink_to(self, limit: float) -> None:
        entries = []
        for path in self.folder.glob(f"*{SUFFIX}"):
            with suppress(FileNotFoundError):
                status = path.stat()
                entries.append((status.st_mtime_ns, status.st_size, path))
        total = sum(size for _, size, _ in entries)
        for _, size, path in sorted(entries):
            if total <= limit:
                break
            path.unlink(missing_ok=True)
            total -= size

    def _warn(self, reason: str) -> None:
        if not self._warned:
            log.warning("Not everything is cached in %s: %s.", self.folder, reason)
        self._warned = True


class WriteBehind:
    """Stores on a thread while the next refit is computed. The arrays must not change."""

    def __init__(self, cache: Cache) -> None:
        self.load, self._store = cache.load, cache.store
        self._thread = ThreadPoolExecutor(1)
        self._pending: deque[Future[None]] = deque()
        self._lock = threading.Lock()

    def store(self, key: str, arrays: Arrays) -> None:
        """Returns once all but the two latest entries are written."""
        with self._lock:
            self._wait(leaving=2)
            self._pending.append(self._thread.submit(self._store, key, arrays))

    def close(self) -> None:
        """Wait for every entry."""
        with self._lock:
            self._thread.shutdown()
            self._wait(leaving=0)

    def _wait(self, leaving: int) -> None:
        while len(self._pending) > leaving:
            self._pending.popleft().result()


def write_arrays(file: IO[bytes], arrays: Arrays) -> None:
    """The names, and then each array, straight from memory."""
    for array in (np.array(list(arrays), str), *map(_contiguous, arrays.values())):
        write_array(file, array, allow_pickle=False)


def read_arrays(file: IO[bytes]) -> Arrays:
    """What `write_arrays` wrote at this place in the file."""
    names = read_array(file, allow_pickle=False).tolist()
    return {name: read_array(file, allow_pickle=False) for name in names}


def _write(path: Path, entry: str, arrays: Arrays) -> None:
    arrays = {name: _contiguous(array) for name, array in arrays.items()}
    with path.open("wb") as file:
        write_arrays(file, arrays)
        file.write(_checksum(entry, arrays))


def _read(path: Path) -> Arrays:
    with path.open("rb") as file:
        arrays = read_arrays(file)
        if file.read() != _checksum(path.name, arrays):
            raise ValueError(f"{path} is damaged")
    return arrays


def _contiguous(array: NDArray[Any]) -> NDArray[Any]:
    """Keeps column-major order, on which the rounding of later products depends."""
    array = np.asarray(array)
    return array if array.flags.forc else array.copy()


def _checksum(entry: str, arrays: Arrays) -> bytes:
    digest = xxhash.xxh3_128(entry.encode())
    for name, array in arrays.items():
        digest.update(repr((name, array.dtype.str, array.shape)).encode())
        digest.update(array.ravel(order="A").view(np.uint8).data)
    return digest.digest()
