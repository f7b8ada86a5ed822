"""One writer a folder, on any file system.

Lustre and NFS may lack `flock`, so the lock is a file that its holder touches every few seconds.
If the holder dies, a process on the same machine takes over at once, and one on another machine
when the file has stood still for `LEASE_SECONDS`.
"""

import logging
import socket
import time
from pathlib import Path

from filelock import BaseFileLock, OwnerRecord, SoftFileLease, Timeout

log = logging.getLogger(__name__)

LOCK = ".premia-lease"
LEASE_SECONDS = 60.0


def lock(folder: Path, name: str = LOCK) -> BaseFileLock:
    """The folder's lock, to be held in a `with` block. The folder is made if need be."""
    folder.mkdir(parents=True, exist_ok=True)
    if is_locked(folder, name):
        log.warning("Waiting for another run that is writing to %s.", folder)
    return _lease(folder / name)


def is_locked(folder: Path, name: str = LOCK) -> bool:
    """Whether a living process holds the folder's lock."""
    try:
        if time.time() - (folder / name).stat().st_mtime > LEASE_SECONDS:
            return False
        lease = _lease(folder / name)
        if _is_zombie(lease.owner):
            lease.break_lock()
        with lease.acquire(timeout=0.1):  # long enough to clear a dead holder's
            return False
    except Timeout:
        return True
    except OSError:  # there is no lock, or this is a read-only copy, which nobody is writing
        return False


def _is_zombie(owner: OwnerRecord | None) -> bool:
    """Dead but not yet reaped, as an orphan in a container may stay: alive, to filelock."""
    import psutil

    if owner is None or not owner.hostname.startswith(socket.gethostname()):
        return False
    try:
        return bool(psutil.Process(owner.pid).status() == psutil.STATUS_ZOMBIE)
    except psutil.Error:
        return False


def _lease(path: Path) -> SoftFileLease:
    return SoftFileLease(path, lease_duration=LEASE_SECONDS, heartbeat_interval=LEASE_SECONDS / 12)
