"""Monthly summaries of what the run folder does not keep: characteristics, caps, covariances."""

from collections.abc import Callable, Mapping

from numpy.typing import ArrayLike

from premia.backtest.step import Step

Columns = Mapping[str, ArrayLike]

DIAGNOSTICS: dict[str, Callable[[Step], Columns | None]] = {}
