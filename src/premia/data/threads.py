"""Threads for array work that releases the interpreter lock."""

from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")


def thread_map(work: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """`map` on as many threads as Arrow reads with: one a core, or OMP_NUM_THREADS.

    Items are drawn only a little ahead of the work, so a stream of them is never held whole.
    """
    from pyarrow import cpu_count

    threads = min(cpu_count(), 8)
    if threads <= 1:
        return list(map(work, items))
    results = []
    pending: deque[Future[R]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > 2 * threads:
                results.append(pending.popleft().result())
        return results + [future.result() for future in pending]
