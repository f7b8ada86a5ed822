"""Columns that repeat later values: of the target on some rows, or of another column."""

import re
from collections.abc import Iterator

import numpy as np

from premia.core.arrays import Floats, Mask
from premia.data.intermittent import count_by_column
from premia.data.links import values_at
from premia.data.vetting.agreement import Agreement
from premia.data.vetting.sample import Finding, ScreenedColumns

_SAME = 0.95  # the rank correlation between the changes of a column and of its copy
_LEADS = (1, 2, 3, 6, 12)
_TELLING = 0.08  # real signals' changes have a lower rank correlation with the next return
_NAMED_AS_LAG = re.compile(r"lag|prev|prior|last|old|(^|_)(l|t_?m?|t-)\d+($|[_.])", re.IGNORECASE)
_TOLERANCE = 1e-6  # single precision holds a return to this
_LEAST_COPIES, _TIMES_CHANCE = 30, 4


def copies_of_the_target(sample: ScreenedColumns) -> Iterator[Finding]:
    """Columns that hold the next return on some rows, as when gaps were filled with it.

    Rounded values also meet by chance, so the matches are set against those with the next row's.
    """
    # A total return differs from the target by the same rate for all assets in a month.
    rates = np.nan_to_num(values_at(sample.risk_free, sample.later(1)))
    for returns in (sample.target, sample.target + rates)[: 1 + rates.any()]:
        moved = np.abs(returns) > _TOLERANCE
        returns = np.where(moved & (returns > -1), returns, np.nan)
        repeated = (np.abs(sample.past - sample.target)[moved] < _TOLERANCE).sum()  # a stale price
        for copy, scale in ((returns, 1), (returns, 100), (1 + returns, 1), (np.log1p(returns), 1)):
            values = (scale * copy).astype(np.float32)[:, None]
            own, by_chance = (
                count_by_column(np.abs(sample.x - rows) < scale * _TOLERANCE)
                for rows in (values, np.roll(values, 1))
            )
            for column in np.flatnonzero(
                own > _LEAST_COPIES + _TIMES_CHANCE * by_chance + repeated
            ):
                reason = f"is next month's return on {own[column] / len(values):.0%} of the rows"
                yield Finding((sample.names[column],), reason)


def next_values(sample: ScreenedColumns) -> Iterator[Finding]:
    """Columns that are another's later value, unless it is the other that was shifted back."""
    step = sample.pair_step
    changes = sample.changes[::step]
    whole = np.array([0, len(changes)])
    same_time = np.abs(Agreement.of(changes, changes, whole).correlation) > _SAME
    for lead in _LEADS:
        later = values_at(sample.changes, sample.later(lead)[::step])
        agreement = Agreement.of(changes, later, whole)
        copies = agreement.beyond(0) & (np.abs(agreement.correlation) > _SAME) & ~same_time
        for leader, follower in np.argwhere(copies).tolist():
            if _was_shifted_forward(sample, leader, follower):
                when = "next month's value" if lead == 1 else f"the value, {lead} months later,"
                yield Finding((sample.names[leader],), f"is {when} of {sample.names[follower]}")


def _was_shifted_forward(sample: ScreenedColumns, leader: int, follower: int) -> bool:
    """A lead leaves the last month empty and a lag the first. Failing both, a lead foretells."""
    first, last = (
        _given(sample.x[sample.month == sample.month[end]][:, [leader, follower]])
        for end in (0, -1)
    )
    if (first[0] and not first[1]) or _NAMED_AS_LAG.search(sample.names[follower]):
        return False
    if last[1] and not last[0]:
        return True
    agreement = Agreement.of(sample.changes[:, [leader]], sample.outcome, sample.offsets)
    return bool(agreement.beyond(_TELLING).any())


def _given(values: Floats) -> Mask:
    given: Mask = np.asarray((np.nan_to_num(values) != 0).any(axis=0))
    return given
