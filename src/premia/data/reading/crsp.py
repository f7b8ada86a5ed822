"""CRSP's monthly stock file, in the legacy and the CIZ layout, and joining other files to it."""

from collections.abc import Collection

import numpy as np

from premia.core.arrays import Floats, Mask
from premia.data.reading import daily
from premia.data.reading.assemble import NYSE, TRADING, among
from premia.data.reading.rows import Rows, kept_roles, read_rows
from premia.data.reading.units import MONTH_DAYS, from_crsp_counts, to_decimal
from premia.data.tables.table import InputTable

_EXCHANGES = {"nyse": NYSE, "amex": ("2", "32", "a", "amex"), "nasdaq": ("3", "33", "q", "nasdaq")}
# What marks an ordinary US share: the legacy share code, or CIZ's flags.
_COMMON_STOCK = {
    "shrcd": ("10", "11"),
    "sharetype": ("ns",),
    "securitytype": ("eqty",),
    "securitysubtype": ("com",),
    "usincflg": ("y",),
    "issuertype": ("acor", "corp"),
}
_JOINED = ("ret", "market_cap", "price", "exchange", "sic", *TRADING)


def read_crsp(table: InputTable, missing_return: float | None, keep: Collection[str] = ()) -> Rows:
    """Sorted monthly rows whose `ret` includes delisting, with market caps in $ millions."""
    remedy = "Give CRSP's monthly or daily stock file, in the legacy or the CIZ layout."
    date = table.require("mthcaldt", "dlycaldt", "date", "yyyymm", remedy=remedy)
    ret = table.require("mthret", "dlyret", "ret_adj", "ret", remedy=remedy)
    legacy = ret.lower() == "ret"  # the others include the delisting return
    names = {
        "asset": table.require("permno", remedy=remedy),
        "ret": ret,
        "delisting_return": table.find("dlret") if legacy else None,
        "delisting_code": table.find("dlstcd") if legacy else None,
        "delisting_flag": table.find("mthdelflg"),
        "price": table.find("mthprc", "dlyprc", "prc", "altprc"),
        "shares": table.find("shrout"),
        "market_cap": table.find("mthcap", "dlycap", "mktcap"),
        "volume": table.find("mthvol", "dlyvol", "vol"),
        "exchange": table.find("primaryexch", "exchcd", "exchange"),
        "sic": table.find("siccd"),
        **{flag: table.find(flag) for flag in _COMMON_STOCK},
    }
    labelled = [*_COMMON_STOCK, "delisting_flag"]
    rows = read_rows(table, [date], names | kept_roles(table, list(keep)), labelled)
    step = daily.days_per_row(rows)
    # CRSP's exports repeat a row for each distribution.
    rows.sort(("ret", "price", "market_cap", "delisting_return"), by_day=step < MONTH_DAYS)
    to_decimal(rows, days=step)
    if "market_cap" in rows:  # CRSP's are in thousands, Tidy Finance's in millions
        rows["market_cap"] /= 1 if rows.names["market_cap"].lower() == "mktcap" else 1000
    from_crsp_counts(rows, step)

    quote = next((role for role in ("price", "market_cap") if role in rows), "ret")
    rows["listed"] = ~np.isnan(rows[quote]) & ((rows[quote] != 0) | (quote == "ret"))
    if "delisting_return" in rows or "delisting_flag" in rows:
        _compound_delisting(rows, missing_return)
    elif legacy and not table.find("primaryexch"):
        rows.ledger.notes.append(f"{table.label} has no dlret, so delisting returns are left out.")
    daily.to_months(rows, step)
    return rows


def _compound_delisting(rows: Rows, missing_return: float | None) -> None:
    last: Floats = np.full(len(rows), np.nan)
    unknown = np.zeros(len(rows), bool)
    if "delisting_return" in rows:
        last = np.where(rows["delisting_return"] < -1, np.nan, rows["delisting_return"])
    if "delisting_code" in rows:
        code = rows["delisting_code"]  # Shumway (1997): delisted for poor performance
        unknown = np.isnan(last) & ((code == 500) | ((code >= 520) & (code <= 584)))
    if "delisting_flag" in rows:  # N is no delisting, and M one whose payoff is missing
        unknown = among(rows["delisting_flag"], ["m"])
        rows["listed"] &= among(rows["delisting_flag"], ["n"]) | rows["delisting_flag"].isna()
    if missing_return is not None:
        rows.ledger.count(f"missing delisting returns set to {missing_return:.0%}", unknown)
        last[unknown] = missing_return
    delisted = ~np.isnan(last)
    rows.ledger.count("delisting returns compounded", delisted)
    rows["ret"] = np.where(delisted, (1 + np.nan_to_num(rows["ret"])) * (1 + last) - 1, rows["ret"])
    rows["listed"] &= ~delisted


def screens(crsp: Rows, common_stock: bool, exchanges: Collection[str] | None) -> dict[str, Mask]:
    """For each screen that the file's columns allow: whom it drops, and the rows that pass."""
    passing = {}
    if common_stock:
        flags = [among(crsp[flag], codes) for flag, codes in _COMMON_STOCK.items() if flag in crsp]
        if flags:
            passing["not common stock"] = np.all(flags, axis=0)
        else:
            crsp.ledger.notes.append("CRSP's file has no share codes, so none are screened.")
    if exchanges:
        if "exchange" in crsp:
            codes = [code for exchange in exchanges for code in _EXCHANGES[exchange]]
            passing[f"not on {', '.join(exchanges).upper()}"] = among(crsp["exchange"], codes)
        else:
            crsp.ledger.notes.append("CRSP's file has no exchange codes, so none are screened.")
    return passing


def join(rows: Rows, crsp: Rows, passing: dict[str, Mask]) -> None:
    """Give each row what CRSP knows at its date, and the return of the month after.

    Screens apply at the row's date alone: a stock that fails one a month later keeps its return.
    """
    now, following = crsp.locate(rows), crsp.locate(rows, later=1)
    rows["next_ret"] = crsp.take("ret", following)
    for role in _JOINED:
        if role in crsp:
            rows[role] = crsp.take(role, now)
    # A return in an extract's first month shows that the stock was listed just before it.
    rows["match"] = np.where((now < 0) & ~np.isnan(rows["next_ret"]), following, now)
    rows["listed"] = (now < 0) | crsp["listed"][now]
    rows.keep(rows["match"] >= 0, f"with no match in {crsp.table.label}")
    rows.keep(rows["listed"], "delisted or without a price")
    for reason, passes in passing.items():
        rows.keep(passes[rows["match"]], reason)
