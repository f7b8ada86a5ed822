"""Opening the run folders that the commands write. See `premia.store`."""

from premia.store import Run, find_runs, open_run

__all__ = ["Run", "find_runs", "open_run"]
