"""From returns and prices to simple decimal returns, refusing units that cannot be right."""

import re
from collections.abc import Collection

import numpy as np

from premia.core.arrays import Floats
from premia.data.options import ReturnUnits
from premia.data.reading.rows import Rows
from premia.data.tables.table import plain

MONTH_DAYS = 21  # trading days
_MISSING_CODES = (-44, -55, -66, -77, -88, -99, -99.99, -999, -999.99, -9999, -99999)
_TYPICAL_LIMIT = 0.3  # no market's median absolute monthly return comes near it
_MEDIAN_LIMIT = 0.035  # nor, outside high inflation, its median return over three years
_LOG_NAME = r"(.*_)?(log|ln)_?(ex|exc|excess)?_?(r|ret|returns?)?(_.*)?|l_?ret"
_SAMPLE_ROWS = 100_000


def to_decimal(
    rows: Rows, units: ReturnUnits = "decimal", days: int = MONTH_DAYS, total: bool = False
) -> None:
    """Convert the returns, each of so many trading `days`, in place; codes become NaN."""
    for role in ("ret", "next_ret"):
        if role in rows:
            returns, name = rows[role], rows.names.get(role, "returns")
            # In percent, -44 to -99 are returns that stocks do have.
            codes = [code for code in _MISSING_CODES if units != "percent" or code < -99]
            coded = returns < -40
            coded[coded] = np.isin(returns[coded].round(2), codes)
            rows.ledger.count(f"codes such as -99.99 in {name} read as missing", coded)
            rows[role] = np.where(coded, np.nan, returns / (100 if units == "percent" else 1))
            _check_scale(rows, role, units, np.sqrt(days / MONTH_DAYS))
            if units == "log" or re.fullmatch(_LOG_NAME, plain(name)) or _logs(rows, role, days):
                rows[role] = np.expm1(rows[role])
                rows.ledger.notes.append(f"The logarithms in {name} became simple returns.")
            _check_losses(rows, role, -1 - (1e-6 if total else 0.05))  # RF is lost as well


def _logs(rows: Rows, role: str, days: int) -> bool:
    """Whether the returns follow the logarithm of the price, and not its change."""
    level = next((rows[price] for price in ("adjusted_price", "price") if price in rows), None)
    if level is None or role != "ret":
        return False
    before = np.arange(len(rows)) - 1 if days < MONTH_DAYS else rows.locate(rows, later=-1)
    sample = np.flatnonzero(before >= 0)[:: len(rows) // _SAMPLE_ROWS + 1]
    with np.errstate(all="ignore"):
        growth, given = level[sample] / level[before[sample]], rows[role][sample]
        as_log, as_simple = np.abs(given - np.log(growth)), np.abs(given - (growth - 1))
    return bool((10 * as_log < as_simple).sum() > np.isfinite(as_log).sum() / 2)


def _check_scale(rows: Rows, role: str, units: ReturnUnits, horizon: float) -> None:
    returns = rows[role]
    sample = np.arange(0, len(rows), len(rows) // _SAMPLE_ROWS + 1)
    sample = sample[np.abs(returns[sample]) > 0]
    if not len(sample):
        return
    example = sample[np.argsort(np.abs(returns[sample]))[len(sample) // 2]]
    typical = abs(returns[example])
    if typical > _TYPICAL_LIMIT * horizon:
        raise rows.fault(
            role,
            example,
            f"{returns[example]:g} is a typical value, so these returns look like percent. If they "
            "are, set data.units=percent. If they are gross returns, basis points or prices, "
            "convert them; if they span several months, give one month's and set horizon.",
        )
    if units == "percent" and typical < _TYPICAL_LIMIT * horizon / 300:
        raise rows.fault(
            role,
            example,
            f"a typical return would be {typical:.3%}, so these are decimals already. "
            "Set data.units=decimal.",
        )


def _check_losses(rows: Rows, role: str, floor: float) -> None:
    if (rows[role] < floor).any():
        worst = np.nanargmin(rows[role])
        raise rows.fault(
            role,
            worst,
            f"a return of {rows[role][worst]:.0%} is impossible. Set data.units=percent if the "
            "returns are percent, or data.units=log if they are logarithms; else correct or empty "
            "the cell.",
        )


def refuse_implausible_gains(rows: Rows, trusted: Collection[str]) -> None:
    """Stop at monthly returns in percent that are too calm, or too few, to show in their size."""
    role = "next_ret" if "next_ret" in rows else "ret"
    name = rows.names.get(role, "returns")
    if name.lower() in map(str.lower, trusted):
        return
    returns, assets = rows[role], rows["asset"].codes
    remedy = f"If they are right, set data.trusted=[{name}]."
    months = np.bincount(assets, ~np.isnan(returns))
    wild = (months >= 24) & (np.bincount(assets, np.abs(returns) > 0.5) > 0.7 * months)
    if wild.any():
        problem = "this asset's returns are mostly above 50%. Give all assets' in one unit."
        raise rows.fault(role, (wild[assets] & (returns > 0.5)).argmax(), f"{problem} {remedy}")
    median = np.nanmedian(returns[:: len(rows) // _SAMPLE_ROWS + 1]) if months.max() >= 36 else 0
    if median > _MEDIAN_LIMIT:
        raise rows.fault(
            role,
            np.nanargmin(np.abs(returns - median)),
            f"the median return is {median:.1%} a month. If these are percent, set "
            f"data.units=percent; if they span several months, give one month's and set horizon. "
            + remedy,
        )


def from_crsp_counts(rows: Rows, days: int) -> None:
    """CRSP counts shares in thousands, and the legacy monthly `vol` in hundreds."""
    if "market_cap" not in rows and "price" in rows and "shares" in rows:
        rows["market_cap"] = np.abs(rows["price"]) * rows["shares"] / 1000
    if (
        rows.names.get("volume", "").lower() == "vol"
        and days == MONTH_DAYS
        and rows.table.find("permno")
    ):
        rows["volume"] *= 100


def price_role(rows: Rows) -> str:
    """The role of the price whose changes are returns."""
    return "adjusted_price" if "adjusted_price" in rows else "price"


def usable_prices(rows: Rows) -> None:
    """Keep the rows with a price to take returns from. Zero is how vendors fill a gap."""
    role = price_role(rows)
    if plain(rows.names.get(role, "")).endswith("prc"):  # CRSP negates a bid-ask midpoint
        rows[role] = np.abs(rows[role])
    if (negative := rows[role] < 0).any():
        problem = "a price must be positive. Empty the cell; for returns, data.layout=wide_returns."
        raise rows.fault(role, negative.argmax(), problem)
    rows.ledger.count("prices of zero read as missing", rows[role] == 0)
    rows.keep(rows[role] > 0, "with no price")


def returns_from_prices(rows: Rows) -> None:
    """Keep the monthly rows that have a price in the month before, and give them a `ret`."""
    role = price_role(rows)
    rows["ret"] = rows[role] / rows.take(role, rows.locate(rows, later=-1)) - 1
    rows.keep(~np.isnan(rows["ret"]), "with no price in the month before")
    levels: Floats = np.log(rows[role])
    # Unrelated values differ by 1.41 of their standard deviation; prices by a small part of it.
    if len(rows) > 100 and np.log1p(rows["ret"]).std() > 1.25 * levels.std() > 0:
        problem = "these values do not persist as prices do. If they are gross returns, subtract 1."
        raise rows.fault(role, 0, problem)
    if role in rows.names:
        rows.ledger.roles[rows.names[role]] = "price, whose changes are the returns"
    if role == "price":
        rows.ledger.notes.append(
            "Returns are price changes: the prices must be adjusted for splits and dividends."
        )
