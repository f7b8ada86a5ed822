"""Which column of a long table fills each role: by its name, and by its values if two could."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
import polars as pl

from premia.core.arrays import Floats, Ints
from premia.core.errors import ConfigError, DataError
from premia.data.options import Layout
from premia.data.reading.columns import ASSET_NAMES, excluded
from premia.data.tables.cells import holds_numbers, labels
from premia.data.tables.dates import read_days
from premia.data.tables.formats import FILE_NAME
from premia.data.tables.stacked import STACKED_ASSET
from premia.data.tables.table import InputTable, listing, plain

_TOTAL = ("ret_adj", "ret", "return", "returns", "mthret", "dlyret", "total_return", "total_ret")
_LOG = ("log_ret", "logret", "log_return", "log_returns")
_EXCESS = ("ret_excess", "ret_exc", "excess_return", "excess_ret", "exret", "xret", "retrf")
_CAPS = ("market_cap", "marketcap", "mktcap", "mkt_cap", "mcap", "market_equity", "me", "mthcap")
_ADJUSTED = ("adj_close", "adjclose", "adjusted_close", "close_adj", "adjusted", "adj_price")
USUAL_NAMES = {
    "ret": (*_TOTAL, *_LOG),
    "next_ret": ("next_ret",),
    "market_cap": _CAPS,
    "exchange": ("exchange", "exchcd", "primaryexch"),
    "industry": ("industry", "sic2", "sector"),
    "sic": ("siccd", "sic"),
    "ivol": ("ivol", "idiovol"),
    "price": ("price", "prc", "close", "px_last", "mthprc", "dlyprc", "altprc", "close/last"),
    "adjusted_price": (*_ADJUSTED, "adjusted_price", "prc_adj", "tot_return_index_gross_dvds"),
    "volume": ("volume", "px_volume", "mthvol", "dlyvol"),
    "dollar_volume": ("dollar_volume",),
    "spread": ("spread", "bid_ask_spread"),
    **{role: (role,) for role in ("suspended", "daily_volatility", "illiquidity")},
    **{role: (role,) for role in ("daily_beta", "daily_ivol", "daily_maxret")},
}
_LAST_RESORTS = (STACKED_ASSET, "code", "firm", "company", "security", "name", FILE_NAME)
_WIDEST_SPREAD = 0.1  # a typical bid-ask spread; a column above it holds dollars or yields


def asset_candidates(table: InputTable, claimed: Sequence[str] = ()) -> list[str]:
    """The columns whose names suggest that they identify assets."""
    usual, others = (table.find_all(*names) for names in (ASSET_NAMES, _LAST_RESORTS))
    return [n for n in usual if n not in claimed] or [n for n in others if n not in claimed][:1]


def choose_asset(table: InputTable, date: Sequence[str], names: Sequence[str]) -> str:
    """The identifier that follows assets through time. A counter or a firm's code does not."""
    if not names:
        wide = (
            "For a table with a column for each asset, set data.layout=wide_returns or wide_prices"
        )
        raise table.lacks(
            "asset", f"Name the column of identifiers with data.columns.asset. {wide}."
        )
    if len(names) == 1:
        return names[0]
    cells = table.read([*date, *names])
    day = read_days(table, cells[list(date)]).codes
    ids = {name: labels(table, cells[name]) for name in names}
    links = {name: _previous_rows(ids[name].codes, day) for name in names}
    usable = [n for n in names if (links[n] >= 0).mean() > 0.3 and (links[n] == -2).mean() < 0.02]

    def disagreement(name: str, other: str) -> float:
        return float(np.mean((links[other] >= 0) & (links[name] != links[other])))

    counters = [name for name in usable if _counts_rows(ids[name], day)]
    others = [name for name in usable if name not in counters]
    usable = [n for n in usable if n in others or not any(disagreement(n, o) for o in others)]
    best, *rest = sorted(usable, key=lambda name: ids[name].isna().sum()) or names[:1]
    if plain(best) != "permno" and any(disagreement(best, other) > 0.05 for other in rest):
        raise _undecided(table, "asset", usable)
    return best


def _previous_rows(codes: Ints, day: Ints) -> Ints:
    """Each row's last row with the same code: -1 if there is none, -2 if it has the same day."""
    order = np.lexsort((day, codes))
    earlier, later = order[:-1], order[1:]
    previous = np.full(len(codes), -1)
    linked = np.where(day[earlier] == day[later], -2, earlier)
    previous[later] = np.where((codes[earlier] == codes[later]) & (codes[later] >= 0), linked, -1)
    return previous


def _counts_rows(ids: pd.Categorical, day: Ints) -> bool:
    """Whether the rows of each date are numbered without a gap."""
    by_day = pd.Series(ids.codes).groupby(day)
    gapless = by_day.max() - by_day.min() + 1 == by_day.size()
    return ids.categories.dtype.kind == "i" and bool(gapless.all())


def find_roles(table: InputTable, layout: Layout, date: Sequence[str]) -> dict[str, str]:
    """The column of each role but the date."""
    given = {
        role: table.require(name, remedy=f"Correct data.columns.{role}.")
        for role, name in layout.columns
        if name is not None and role != "date"
    }
    claimed = [*date, *given.values(), *excluded(table, layout)]
    found = {
        role: [n for n in table.find_all(*aliases) if n not in claimed and _fits(table, role, n)]
        for role, aliases in USUAL_NAMES.items()
    }
    excess = [name for name in table.find_all(*_EXCESS) if name not in claimed]
    found["ret"] = (excess if layout.returns == "excess" else []) or found["ret"] or excess
    found["ret"] = [n for n in found["ret"] if plain(n) not in _LOG] or found["ret"]
    if table.find("shrout"):  # CRSP's names; elsewhere vol may be a volatility
        found["volume"] += [name for name in table.find_all("vol") if name not in claimed]
        if found["price"] and not found["market_cap"]:
            found["shares"] = [name for name in table.find_all("shrout") if name not in claimed]
    if "ret" in given:  # the user's word outranks a usual name
        found["next_ret"] = []
    found |= {role: [name] for role, name in given.items()}
    priced = [] if found["ret"] or found["next_ret"] else ["adjusted_price", "price"]
    for role in ("ret", "market_cap", "ivol", "volume", *[r for r in priced if found[r]][:1]):
        _require_agreement(table, role, found[role])
    names = {role: candidates[0] for role, candidates in found.items() if candidates}
    if "asset" not in names:
        names["asset"] = choose_asset(table, date, asset_candidates(table, claimed))
    if "adjusted_price" in names:
        names.setdefault("price", names["adjusted_price"])
    is_sic = plain(given.get("industry", "")) in USUAL_NAMES["sic"]
    if "industry" in names and (is_sic or (layout.industries and "sic" not in names)):
        names["sic"] = names.pop("industry")
    if not names.keys() & {"ret", "next_ret", "price"}:
        raise table.lacks(
            "ret",
            "Name the return of the month that ends at the date with data.columns.ret, that of "
            "the month after with data.columns.next_ret, or a price with data.columns.price.",
        )
    for role in {"ret", "next_ret"} & names.keys():
        if layout.returns == "excess" and role not in given and names[role] not in excess:
            names[role] = _less_a_rate(table, date, names[role], claimed) or names[role]
    target = names.get("next_ret") or names.get("ret", "")
    if layout.returns is None and re.search(r"exc|(^|_)e?x_?ret|ret_?(rf|ex?)$", plain(target)):
        raise ConfigError(
            f"{table.label}, column {target!r}, is named like an excess return, but data.factors "
            "implies total returns. Say which it is: data.returns=excess or data.returns=total."
        )
    return names


def _first_values(table: InputTable, name: str) -> Floats:
    """The plain numbers among a column's first cells; faults are left to the full reading."""
    cells = table.head[name]
    text = cells.cast(pl.String).str.replace(",", ".") if table.decimal_comma else cells
    values = text.cast(pl.String).cast(pl.Float64, strict=False).to_numpy()
    return np.where(np.isfinite(values), values, np.nan)


def _fits(table: InputTable, role: str, name: str) -> bool:
    """Whether the values allow the role that the name suggests: a sector is no measurement."""
    if role in ("ret", "next_ret", "exchange"):
        return True
    values = _first_values(table, name)
    values = values[np.isfinite(values)]
    if role in ("industry", "sic"):
        return bool((values == values.round()).all() or 5 * len(np.unique(values)) < len(values))
    negative = 5 * np.count_nonzero(values < 0) > len(values)
    if role == "spread":
        narrow = len(values) > 0 and np.median(values) < _WIDEST_SPREAD
        return bool(narrow and not negative and not table.find("askhi"))  # CRSP's is in dollars
    if role in ("volume", "dollar_volume", "daily_volatility") and negative:
        return False  # a rank or a score under that name
    return holds_numbers(table.head[name])


def _require_agreement(table: InputTable, role: str, names: Sequence[str]) -> None:
    if len(names) > 1:
        values = pd.DataFrame({name: _first_values(table, name) for name in names})
        differ = (values.corr("spearman", min_periods=10) < 0.95).any(axis=None)
        # Returns must have the same values, but for a few, such as those of delistings.
        if differ or (role == "ret" and (values.std(axis=1) > 1e-4).mean() > 0.1):
            raise _undecided(table, role.removeprefix("adjusted_"), names)


def _undecided(table: InputTable, role: str, names: Sequence[str]) -> DataError:
    return DataError(
        f"{table.label} has several columns that could be the {role.replace('_', ' ')}, and they "
        f"disagree: {listing(names)}. Name one with data.columns.{role}."
    )


def _less_a_rate(
    table: InputTable, date: Sequence[str], name: str, claimed: list[str]
) -> str | None:
    """The column that is this one less a small rate, the same for all assets: its excess return."""
    total, days = _first_values(table, name), table.head[list(date)].hash_rows().to_numpy()
    for other in table.names:
        if other in claimed or plain(other).endswith("retx"):  # less dividends, not less a rate
            continue
        if table.head[other].dtype in (pl.String, pl.Float32, pl.Float64):
            rate = pd.Series(total - _first_values(table, other))
            if rate.count() > 10 and rate.median() > 0 and 1e-5 < rate.abs().max() < 0.015:
                by_day = rate.groupby(days)
                if (by_day.max() - by_day.min()).max() < 2e-4:
                    return other
    return None
