"""A user's own table: long or wide, of returns or prices, by month, week or day."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from premia.core.errors import ConfigError
from premia.core.panel import Panel
from premia.data.jkp import BOOKKEEPING
from premia.data.options import Layout
from premia.data.reading import characteristics, daily, roles, units, wide
from premia.data.reading.assemble import assemble, within_dates
from premia.data.reading.columns import excluded, named
from premia.data.reading.rows import Rows, kept_roles, read_rows
from premia.data.reading.series import read_factors, read_macro
from premia.data.reading.units import MONTH_DAYS
from premia.data.tables.dates import find_date, is_dated
from premia.data.tables.formats import FILE_NAME, Input, open_table
from premia.data.tables.table import InputTable

_MACRO = "macro series "
_VALUES = ("ret", "next_ret", "price", "adjusted_price")


def read_panel(
    source: Input, layout: Layout, factors: Sequence[Input] = (), macro: Sequence[Input] = ()
) -> Panel:
    """The raw panel in `source`. `factors` and `macro` come after the files that `layout` names."""
    total = layout.is_total(has_factors=bool(layout.factors or factors))
    table = open_table(source, layout)
    economy = read_macro(layout, table.ledger, macro)
    is_long = _is_long(table, layout)
    rows = _long_rows(table, layout) if is_long else _wide_rows(table, layout)
    _to_monthly_returns(rows, layout, total)
    _refuse_same_month_target(rows)
    if not is_long:
        rows.keep(~np.isnan(rows["ret"]), "with a code for a missing return")
        wide.refuse_other_fields(rows)
    series = read_factors(layout, rows.ledger, factors)
    wide.drop_benchmarks(rows, series, layout.trusted)
    panel = assemble(rows, layout, total=total, factors=series, macro=economy)
    if not is_long:
        named(rows.table, layout.characteristics or (), "characteristics")
        return panel
    reserved = BOOKKEEPING if table.find("ret_exc_lead1m") else ()
    panel = _with_macro_columns(panel, rows)
    return characteristics.add(panel, rows, layout, reserved, prices=False)


def _is_long(table: InputTable, layout: Layout) -> bool:
    """A long table has a column of identifiers, and one of returns or prices."""
    if wide.has_assets_in_rows(table):
        return False
    given, usual = layout.columns, roles.USUAL_NAMES
    values = (name for role in _VALUES for name in usual[role])
    has_values = bool(given.ret or given.next_ret or given.price or table.find_all(*values))
    assets = [given.asset] if given.asset else roles.asset_candidates(table)
    assets = [
        name for name in assets if name not in table.names[:1] or not is_dated(table.head[name])
    ]
    if layout.layout is None:
        return has_values or bool({*assets} - {FILE_NAME})
    return layout.layout == "long" or (has_values and bool(assets))


def _given_date(table: InputTable, layout: Layout) -> list[str]:
    name = layout.columns.date
    return [table.require(name, remedy="Correct data.columns.date.")] if name else []


def _long_rows(table: InputTable, layout: Layout) -> Rows:
    if not (date := _given_date(table, layout) or find_date(table)):
        raise table.lacks("date", "Name the column of dates with data.columns.date.")
    names = roles.find_roles(table, layout, date)
    names |= {_MACRO + name: name for name in named(table, layout.macro_columns, "macro_columns")}
    if table.find("dlret") and not table.find("ret_adj"):
        table.ledger.notes.append(
            "The delisting returns in dlret are not used; data=crsp uses them."
        )
    return read_rows(table, date, names | kept_roles(table, layout.keep))


def _wide_rows(table: InputTable, layout: Layout) -> Rows:
    if wide.has_assets_in_rows(table):
        asset = layout.columns.asset
        table = wide.transposed(
            table, asset and table.require(asset, remedy="Correct data.columns.")
        )
    role = {"wide_returns": "ret", "wide_prices": "price"}.get(layout.layout or "")
    return wide.wide_rows(table, role, excluded(table, layout), _given_date(table, layout))


def _to_monthly_returns(rows: Rows, layout: Layout, total: bool) -> None:
    """Leave a sorted row for each month and asset, with a decimal `ret` or `next_ret`."""
    step = daily.days_per_row(rows)
    if step < MONTH_DAYS and "next_ret" in rows:
        raise ConfigError(
            f"{rows.table.label} has several rows a month, so {rows.names['next_ret']!r} cannot be "
            "next month's return. Give each row's own return or price, and data.exclude this one."
        )
    from_prices = "ret" not in rows and "next_ret" not in rows
    within_dates(rows, layout, before=int(from_prices))
    if from_prices:
        units.usable_prices(rows)
    # CRSP's exports repeat a row for each distribution.
    repeatable = ("ret", "price") if rows.table.find("distcd", "disexdt", "divamt") else ()
    rows.sort(repeatable, by_day=step < MONTH_DAYS)
    units.to_decimal(rows, layout.units, step, total)
    if step < MONTH_DAYS and not from_prices:
        quoted = ~np.isnan(rows["ret"]) | ~np.isnan(rows.columns.get("price", rows["ret"]))
        rows.keep(quoted, "with neither a return nor a price")
    units.from_crsp_counts(rows, step)
    daily.to_months(rows, step)
    if from_prices:
        units.returns_from_prices(rows)
    else:
        units.refuse_implausible_gains(rows, layout.trusted)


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
    for role in [role for role in rows.names if role.startswith(_MACRO)]:
        month, known = panel.month_of_row, ~np.isnan(rows[role])
        if rows.days is not None:  # a suspended stock's last day is not the month's
            known &= rows["day"].codes == pd.Series(rows["day"].codes).groupby(month).transform(
                "max"
            )
            known &= rows["suspended"] == 0
        series = np.full(panel.n_months, np.nan)
        series[month[known]] = rows[role][known]
        if (differs := known & (series[month] != rows[role])).any():
            problem = "it differs between assets in one month. Take it out of data.macro_columns."
            raise rows.fault(role, differs.argmax(), problem)
        rows.ledger.roles[rows.names[role]] = "macro series"
        names = (*panel.macro_names, rows.names[role])
        panel = replace(panel, macro=np.column_stack([panel.macro, series]), macro_names=names)
    return panel
