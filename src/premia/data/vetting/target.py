"""A target that is not the return of the one month after its date."""

import numpy as np

from premia.core.arrays import Floats, Ints
from premia.core.errors import DataError
from premia.data.links import ABSENT, values_at
from premia.data.vetting.agreement import Agreement
from premia.data.vetting.sample import ScreenedColumns

_OVERLAP = 0.35  # two-month returns have an autocorrelation of 0.5; smoothed real ones stay below
_COPY = 0.8
_FURTHEST_SHIFT = 12  # months


def vet_target(sample: ScreenedColumns, name: str, listed: str) -> None:
    """Stop at a target that overlaps its neighbours, or was shifted the wrong way.

    `listed` is its column's `name` as a list on the command line.
    """
    ranks = sample.less_asset_means(sample.ranks(sample.target[:, None]))
    overlap = Agreement.of(ranks, values_at(ranks, sample.later(1)), sample.offsets)
    if (correlation := overlap.correlation.item()) > 0 and overlap.beyond(_OVERLAP).any():
        raise DataError(
            f"The return in {name} seems to span several months: each asset's has a rank "
            f"correlation of {correlation:.2f} with its next, as overlapping returns do. Give one "
            "month's return (data.columns.ret or data.columns.next_ret), and set horizon to the "
            "months to forecast, such as horizon=12. If they are smoothed monthly returns, set "
            f"data.trusted={listed}."
        )
    repeat = Agreement.of(ranks, sample.less_asset_means(_past_returns(sample)), sample.offsets)
    if (repeated := repeat.beyond(_COPY) & (repeat.correlation > 0)).any():
        raise DataError(
            f"The return in {name} is not next month's: it repeats the return of "
            f"{repeated.argmax() + 1} months earlier. Shift it the other way, or leave it out "
            f"with data.exclude={listed}."
        )


def _past_returns(sample: ScreenedColumns) -> Floats:
    """Rows x lags: the ranks of the asset's returns, that of the row's own month first."""
    links: Ints = np.arange(len(sample.target))
    past = []
    for _ in range(_FURTHEST_SHIFT + 1):
        past.append(values_at(sample.past_ranks[:, 0], links))
        links = np.where(links == ABSENT, ABSENT, sample.previous[links])
    return np.column_stack(past)
