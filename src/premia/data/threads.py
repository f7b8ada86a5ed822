"""Threads for array work that releases the interpreter lock."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")


def thread_map(work: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """`map` on as many threads as Arrow reads with: one a core, or OMP_NUM_THREADS."""
    from pyarrow import cpu_count

    threads = min(cpu_count(), 8)
    if threads <= 1:
        return list(map(work, items))
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, items))
