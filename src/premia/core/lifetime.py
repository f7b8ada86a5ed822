"""Ties a child process to its parent."""

import os
import threading
import time
from functools import cache

_SECONDS_BETWEEN_LOOKS = 0.2


@cache
def end_with(parent: int) -> None:
    """End this process when its parent ends: a killed run must leave nothing running."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(_SECONDS_BETWEEN_LOOKS)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
