"""From sorted rows to a raw panel: excess returns, factors, macro series and characteristics."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from premia.core.arrays import MONTH, Floats, Ints, Mask, Months
from premia.core.errors import DataError
from premia.core.factors import STYLES
from premia.core.panel import Panel
from premia.data.options import Sample, Selection
from premia.data.reading import characteristics, timing
from premia.data.reading.columns import choose_characteristics
from premia.data.reading.formats import Input
from premia.data.reading.french import sic_industries
from premia.data.reading.rows import Rows
from premia.data.reading.series import Monthly, read_factors, read_macro

NYSE = ("1", "31", "n", "nyse", "true", "xnys", "new york stock exchange")


def within_dates(rows: Rows, sample: Sample) -> None:
    """Keep the chosen months, as if the file held no others."""
    first, last = sample.dates()
    rows.keep((rows["date"] >= first) & (rows["date"] <= last), "outside data.start to data.end")


def among(column: pd.Categorical, names: Collection[str]) -> Mask:
    """Whether each label is one of the lower-case `names`."""
    listed = column.categories.astype(str).str.lower().isin(names)
    return np.isin(column.codes, np.flatnonzero(listed))


def assemble(
    rows: Rows,
    sample: Sample,
    *,
    total: bool,
    factors: Sequence[Input] = (),
    macro: Sequence[Input] = (),
) -> Panel:
    """A panel without characteristics. `rows` are sorted and hold decimal `ret` or `next_ret`.

    `factors` and `macro` come after the files that `sample` names.
    """
    if "next_ret" not in rows:
        rows["next_ret"] = rows.take("ret", rows.locate(rows, later=1))
    months = np.arange(rows["date"][0], rows["date"][-1] + MONTH, MONTH)
    offsets = np.append(rows["date"].searchsorted(months), len(rows))
    timing.require_monthly(rows, months, offsets)

    series = read_factors([*sample.factors, *factors], sample.factor_units, rows.ledger)
    factor_names = tuple(name for name in series.series if name != "rf")
    timing.require_cover(series, factor_names, rows, "next_ret")
    timing.require_aligned(series, rows, months, offsets)
    if total:
        _subtract_risk_free(rows, series, months, offsets)
    economy = read_macro([*sample.macro, *macro], sample.macro_lag, rows.ledger)
    timing.require_current(economy, months)

    assets = rows["asset"].remove_unused_categories()
    whole = pd.api.types.is_integer_dtype(assets.categories)
    return Panel(
        months=months,
        offsets=offsets,
        asset=assets.codes.astype(np.int32),
        asset_names=assets.categories.to_numpy(np.int64 if whole else str),
        x=np.empty((len(rows), 0), np.float32),
        names=(),
        target=rows["next_ret"],
        ret=rows.columns.get("ret"),
        macro=economy.at(list(economy.series), months),
        macro_names=tuple(economy.series),
        factors=series.at(factor_names, np.add(months, MONTH)),
        factor_names=factor_names,
        nyse=_on_nyse(rows),
        market_cap=_positive(rows, "market_cap"),
        price=np.abs(rows["price"]) if "price" in rows else None,  # CRSP negates a bid-ask midpoint
        ivol=_positive(rows, "ivol"),
        summary=rows.ledger.summary(rows.table.label),
    )


def _subtract_risk_free(rows: Rows, series: Monthly, months: Months, offsets: Ints) -> None:
    if "rf" not in series.series:
        raise DataError(
            f"The returns in {rows.table.label} are total, but no file in data.factors has a "
            "column RF to subtract. Add one, such as French's three-factor file."
        )
    for role, earned in (("ret", months), ("next_ret", months + MONTH)):
        if role in rows:
            timing.require_cover(series, ["rf"], rows, role)
            rows[role] = rows[role] - np.repeat(series.at(["rf"], earned)[:, 0], np.diff(offsets))
    rows.ledger.roles[f"rf ({series.labels['rf']})"] = (
        "subtracted from the total return of its month"
    )


def _positive(rows: Rows, role: str) -> Floats | None:
    if role not in rows:
        return None
    rows.ledger.count(f"values of {role} at or below zero, unusable as such", rows[role] <= 0)
    return np.where(rows[role] > 0, rows[role], np.nan) if (rows[role] > 0).any() else None


def _on_nyse(rows: Rows) -> Mask | None:
    if "exchange" not in rows:
        return None
    if (nyse := among(rows["exchange"], NYSE)).any():
        return nyse
    rows.ledger.notes.append("No exchange is NYSE (written as NYSE, N or 1), so none is used.")
    return None


def with_industries(panel: Panel, rows: Rows, ranges: Path | None) -> Panel:
    """French's industries if their ranges are given; else the file's own, or two-digit SIC."""
    industry: Any
    if ranges:
        if "sic" not in rows or not (rows["sic"] >= 100).any():
            raise DataError(
                f"data.industries needs four-digit SIC codes, and {rows.table.label} has none. "
                "Add them as a column named sic or siccd."
            )
        industry = sic_industries(rows["sic"], ranges)
    elif "industry" in rows:
        unknown = rows["industry"].categories.intersection(["NA", "N/A", "NaN", "."])
        industry = rows["industry"].remove_categories(unknown)
    elif "sic" in rows:
        major = rows["sic"] // (100 if (rows["sic"] >= 100).any() else 1)
        industry = pd.Categorical(pd.Series(major).where(major > 0).round().astype("Int64"))
    else:
        return panel
    industry = industry.remove_unused_categories()
    if len(industry.categories) < 2:
        return panel
    rows.ledger.count("rows with no industry", industry.isna())
    return replace(
        panel,
        industry=industry.codes.astype(np.int32),
        industry_names=tuple(map(str, industry.categories)),
        summary=rows.ledger.summary(panel.summary.label),
    )


def with_characteristics(
    panel: Panel, rows: Rows, selection: Selection, reserved: Collection[str] = ()
) -> Panel:
    """Add the industries and characteristics of the table that `rows` came from."""
    panel = with_industries(panel, rows, selection.industries)
    names = choose_characteristics(rows, selection.characteristics, selection.exclude, reserved)
    x = characteristics.load_matrix(rows, names)
    vouched = np.isin(names, list(rows.names.values())) | (selection.characteristics is not None)
    useless = characteristics.useless_columns(rows, x, panel.offsets, vouched)
    roles = rows.ledger.roles
    for column, name in enumerate(names):
        if column in useless:
            roles.setdefault(name, f"not used: {useless[column]}")
        else:
            roles[name] = f"{roles[name]}, characteristic" if name in roles else "characteristic"
    x = characteristics.without_columns(x, list(useless))
    names = [name for column, name in enumerate(names) if column not in useless]
    characteristics.refuse_leaks(rows, x, names, panel.offsets)

    # Factor loadings find size by its name.
    size = rows.names.get("market_cap")
    if size in names and not any(name.lower() in STYLES["size"] for name in names):
        names[names.index(size)] = "market_cap"
    return replace(panel, x=x, names=tuple(names), summary=rows.ledger.summary(panel.summary.label))
