"""A user's own table, long or wide."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from premia.core.errors import ConfigError
from premia.core.panel import Panel
from premia.data.options import Layout
from premia.data.reading.assemble import assemble, with_characteristics, within_dates
from premia.data.reading.columns import ASSET_NAMES, named
from premia.data.reading.dates import DATE_NAMES
from premia.data.reading.formats import Input
from premia.data.reading.returns import to_decimal
from premia.data.reading.rows import Rows, read_rows
from premia.data.reading.table import Table, plain
from premia.data.reading.wide import returns_from_prices, wide_rows

_USUAL_NAMES = {
    "date": DATE_NAMES,
    "asset": ASSET_NAMES,
    "ret": ("ret", "return", "returns"),
    "next_ret": ("next_ret",),
    "market_cap": ("market_cap", "marketcap", "mktcap", "mkt_cap", "mcap", "market_equity", "me"),
    "exchange": ("exchange", "exchcd", "primaryexch"),
    "industry": ("industry", "sic2", "sector"),
    "sic": ("siccd", "sic"),
    "ivol": ("ivol", "idiovol"),
    "price": ("price", "prc"),
}


def read_panel(
    table: Table, layout: Layout, factors: Sequence[Input] = (), macro: Sequence[Input] = ()
) -> Panel:
    total = layout.is_total(has_factors=bool(layout.factors or factors))
    rows = _long_rows(table, layout) if layout.layout == "long" else _wide_rows(table, layout)
    within_dates(rows, layout)
    rows.sort()
    to_decimal(rows, layout.units)
    _refuse_same_month_target(rows)
    if layout.layout != "long":
        rows.keep(~np.isnan(rows["ret"]), "with a code for a missing return")
    panel = assemble(rows, layout, total=total, factors=factors, macro=macro)
    if layout.layout != "long":
        return panel
    return with_characteristics(_with_macro_columns(panel, rows), rows, layout)


def _long_rows(table: Table, layout: Layout) -> Rows:
    given = {
        role: table.require(name, remedy=f"Correct data.columns.{role}.")
        for role, name in layout.columns
        if name is not None
    }
    claimed = {*given.values(), *named(table, layout.exclude, "exclude")}
    names: dict[str, str] = {}
    for role, aliases in _USUAL_NAMES.items():
        free = (name for name in map(table.find, aliases) if name and name not in claimed)
        if name := given.get(role) or next(free, None):
            names[role] = name
    if "ret" in given and "next_ret" not in given:  # the user's word outranks a usual name
        names.pop("next_ret", None)
    is_sic = plain(given.get("industry", "")) in _USUAL_NAMES["sic"]
    if "industry" in names and (is_sic or (layout.industries and "sic" not in names)):
        names["sic"] = names.pop("industry")

    wide = " For a table with a column for each asset, set data.layout=wide_returns or wide_prices."
    for role, remedy in (
        ("date", "Name the column of dates with data.columns.date."),
        ("asset", "Name the column of identifiers with data.columns.asset." + wide),
        (
            "next_ret" if "next_ret" in names else "ret",
            "Name the return of the month that ends at the date with data.columns.ret, or the "
            "return of the month after with data.columns.next_ret.",
        ),
    ):
        if role not in names:
            raise table.lacks(role, remedy)
    target = names.get("next_ret") or names["ret"]
    if layout.returns is None and re.search(r"exc|(^|_)e?x_?ret|ret_?(rf|ex?)$", plain(target)):
        raise ConfigError(
            f"{table.label}, column {target!r}, is named like an excess return, but data.factors "
            "implies total returns. Say which it is: data.returns=excess or data.returns=total."
        )
    series = named(table, layout.macro_columns, "macro_columns")
    names |= {f"macro series {name}": name for name in series}
    rows = read_rows(table, names, date_format=layout.date_format, coded=["sic"])
    if table.find("dlret"):
        rows.ledger.notes.append(
            "The delisting returns in dlret are not used; data=crsp uses them."
        )
    return rows


def _wide_rows(table: Table, layout: Layout) -> Rows:
    date = layout.columns.date and table.require(
        layout.columns.date, remedy="Correct data.columns.date."
    )
    excluded = named(table, layout.exclude, "exclude")
    role = "price" if layout.layout == "wide_prices" else "ret"
    rows = wide_rows(table, role, excluded, layout.date_format, date)
    if role == "price":
        returns_from_prices(rows)
    return rows


def _refuse_same_month_target(rows: Rows) -> None:
    """`next_ret` beside `ret` can be checked: it must follow next month's `ret`, not this one's."""
    if "ret" not in rows or "next_ret" not in rows:
        return
    sample = slice(None, None, len(rows) // 100_000 + 1)
    pair = pd.DataFrame({role: rows[role][sample] for role in ("ret", "next_ret")}).dropna()
    if len(pair) >= 30 and pair.corr("spearman").to_numpy()[0, 1] > 0.95:
        raise rows.fault(
            "next_ret",
            np.argmax(~np.isnan(rows["ret"] + rows["next_ret"])),
            f"the column copies {rows.names['ret']!r}, so both cannot be what they are named. "
            "Leave the wrong one out with data.exclude.",
        )


def _with_macro_columns(panel: Panel, rows: Rows) -> Panel:
    """Take as macro series the columns that repeat one value through each month."""
    month = panel.month_of_row
    for role in [role for role in rows.names if role.startswith("macro series")]:
        known = ~np.isnan(rows[role])
        series = np.full(panel.n_months, np.nan)
        series[month[known]] = rows[role][known]
        if (differs := known & (series[month] != rows[role])).any():
            problem = "it differs between assets in one month. Take it out of data.macro_columns."
            raise rows.fault(role, differs.argmax(), problem)
        rows.ledger.roles[rows.names[role]] = "macro series"
        macro_names = (*panel.macro_names, rows.names[role])
        panel = replace(
            panel, macro=np.column_stack([panel.macro, series]), macro_names=macro_names
        )
    return panel
