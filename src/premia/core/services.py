"""What the shell around the library may supply: a cache and a progress display."""

from collections.abc import Callable
from typing import Protocol

from premia.core.arrays import Arrays

Progress = Callable[[str, int, int], None]
"""Called with a stage's name, the steps done and the steps in all."""


def no_progress(stage: str, done: int, total: int) -> None:
    """Show nothing."""


class Cache(Protocol):
    """Named arrays (numbers and text, never objects) under a hexadecimal key."""

    def load(self, key: str) -> Arrays | None:
        """None if the entry is absent or damaged."""

    def store(self, key: str, arrays: Arrays) -> None:
        """Never raises for want of space: a cache that cannot be written is only slower."""
