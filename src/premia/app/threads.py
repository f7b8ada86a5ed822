"""A fixed number of threads: sums split between threads round differently for each number."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

import pyarrow
from hydra.core.utils import env_override
from threadpoolctl import threadpool_limits

VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


@contextmanager
def pinned(threads: int) -> Iterator[None]:
    """Libraries already loaded are told; those that load later read the environment."""
    pyarrow.cpu_count()  # sizes the pool for reading data first: its results never depend on it
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(threads)
    with env_override(dict.fromkeys(VARIABLES, str(threads))), threadpool_limits(threads):
        yield
