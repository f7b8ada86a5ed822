"""From sorted monthly rows to a raw panel: excess returns, factors, macro series, industries."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from premia.core.arrays import MONTH, Floats, Ints, Mask, Months
from premia.core.choice import Choice
from premia.core.errors import DataError
from premia.core.panel import Panel
from premia.data.options import SampleOptions
from premia.data.reading import timing
from premia.data.reading.french import sic_industries
from premia.data.reading.rows import KEPT, Rows
from premia.data.reading.series import Monthly, read_factors, read_macro

TRADING = (
    *("dollar_volume", "daily_volatility", "spread", "suspended"),
    *("daily_beta", "daily_ivol", "daily_maxret", "illiquidity"),
)
"""The roles that go to `Panel.columns` unasked."""
MAX_INDUSTRIES = 1000
NYSE = ("1", "31", "n", "nyse", "true", "xnys", "new york stock exchange")


def within_dates(rows: Rows, sample: SampleOptions, before: int = 0) -> None:
    """Keep the chosen months, and so many `before` them, as if the file held no others."""
    first, last = sample.dates()
    first -= before * MONTH
    rows.keep((rows["date"] >= first) & (rows["date"] <= last), "outside data.start to data.end")


def among(column: pd.Categorical, names: Collection[str]) -> Mask:
    """Whether each label is one of the lower-case `names`."""
    listed = column.categories.astype(str).str.lower().isin(names)
    return np.isin(column.codes, np.flatnonzero(listed))


def assemble(
    rows: Rows,
    sample: SampleOptions,
    *,
    total: bool,
    factors: Monthly | None = None,
    macro: Monthly | None = None,
) -> Panel:
    """A panel without characteristics. `rows` are sorted and hold decimal `ret` or `next_ret`.

    `factors` and `macro` are by default those that `sample` names.
    """
    series = factors or read_factors(sample, rows.ledger)
    timing.fit_to_factors(rows, series)
    if "next_ret" not in rows:
        rows["next_ret"] = rows.take("ret", rows.locate(rows, later=1))
    months = np.arange(rows["date"][0], rows["date"][-1] + MONTH, MONTH)
    offsets = np.append(rows["date"].searchsorted(months), len(rows))
    timing.require_monthly(rows, months, offsets)

    factor_names = tuple(name for name in series.series if name != "rf")
    timing.require_cover(series, factor_names, rows, "next_ret")
    timing.require_aligned(series, rows, months, offsets)
    columns = {r.removeprefix(KEPT): rows[r] for r in rows.columns if r.startswith(KEPT)}
    columns |= {role: rows[role] for role in TRADING if role in rows}
    if "ret" in rows:
        columns["total_ret"] = rows["ret"]
    if total:
        _subtract_risk_free(rows, series, months, offsets)
    economy = macro or read_macro(sample, rows.ledger)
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
        ivol=_positive(rows, "ivol" if "ivol" in rows else "daily_ivol"),
        columns=columns,
        choice=Choice(sample.characteristics, sample.exclude, sample.trusted, False),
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
            rate = series.at(["rf"], np.minimum(earned, series.span("rf")[1]))[:, 0]
            rows[role] = rows[role] - np.repeat(rate, np.diff(offsets))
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
    if len(industry.categories) > MAX_INDUSTRIES:
        raise DataError(
            f"{rows.table.label} has {len(industry.categories):,} industries, and the limit is "
            f"{MAX_INDUSTRIES:,}. Name a coarser column with data.columns.industry."
        )
    rows.ledger.count("rows with no industry", industry.isna())
    return replace(
        panel,
        industry=industry.codes.astype(np.int32),
        industry_names=tuple(map(str, industry.categories)),
        summary=rows.ledger.summary(panel.summary.label),
    )
