"""Checking that a column of returns is what it is said to be."""

import numpy as np

from premia.data.options import Units
from premia.data.reading.rows import Rows

_MISSING_CODES = (-44, -55, -66, -77, -88, -99, -99.99, -999, -9999)
_TYPICAL_LIMIT = 0.4  # no market's median absolute monthly return comes near 40%
_IMPOSSIBLE = -2.0


def to_decimal(rows: Rows, units: Units = "decimal") -> None:
    """Convert the returns in place, with vendors' codes for a missing return as NaN."""
    for role in ("ret", "next_ret"):
        if role in rows:
            _convert(rows, role, units)
            _check_scale(rows, role, units)


def _convert(rows: Rows, role: str, units: Units) -> None:
    returns, name = rows[role], rows.names.get(role, "returns")
    coded = np.zeros(len(returns), bool)
    # In percent, -44 to -99 are returns that stocks do have.
    codes = [code for code in _MISSING_CODES if units == "decimal" or code < -99]
    negative = np.flatnonzero(returns < -40)
    coded[negative] = np.isin(returns[negative].round(2), codes)
    rows.ledger.count(f"codes such as -99.99 in {name} read as missing", coded)
    rows[role] = np.where(coded, np.nan, returns / (100 if units == "percent" else 1))


def _check_scale(rows: Rows, role: str, units: Units) -> None:
    returns = rows[role]
    moved = np.flatnonzero(np.abs(returns) > 0)
    if not len(moved):
        return
    sample = moved[:: len(moved) // 100_000 + 1]
    example = sample[np.argsort(np.abs(returns[sample]))[len(sample) // 2]]
    typical = abs(returns[example])
    if typical > _TYPICAL_LIMIT:
        raise rows.fault(
            role,
            example,
            f"{returns[example]:g} is a typical value, so these returns look like percent. If they "
            "are, set data.units=percent. If they are gross returns or prices, convert them.",
        )
    if units == "percent" and typical < _TYPICAL_LIMIT / 400:
        raise rows.fault(
            role,
            example,
            f"a typical return would be {typical:.3%}, so these are decimals already. "
            "Set data.units=decimal.",
        )
    worst = np.nanargmin(returns)
    if returns[worst] < _IMPOSSIBLE:
        raise rows.fault(
            role,
            worst,
            f"a return of {returns[worst]:.0%} is impossible. Give simple returns, not logarithms; "
            "set data.units=percent if they are percent; leave missing returns empty.",
        )
    if returns[worst] < -1.05:  # an excess return can be just below -100%
        rows.ledger.notes.append(
            f"{rows.table.label} holds returns below -100%, down to {returns[worst]:.0%} for "
            f"{rows.describe(int(worst))}. They are used as given; logarithms must be converted."
        )
