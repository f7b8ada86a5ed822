"""Run folders: writing one without losing anything, and opening it again."""

from premia.store.replacement import replacing
from premia.store.run_folder import Run, find_runs, open_run
from premia.store.writer import save

__all__ = ["Run", "find_runs", "open_run", "replacing", "save"]
