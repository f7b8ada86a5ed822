"""What went in: coverage over time, each column's role, and all that was dropped or filled."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import pandas as pd

from premia.core.record import Record
from premia.evaluation.table import Table
from premia.report.figure import COLOURS, Figure, Panels, month_axis
from premia.report.page import Section, gather

_NAMES_A_ROW = 25


def data_section(record: Record) -> Section:
    """The sample, and what was done to it."""
    summary = record.data
    return gather(
        "Data",
        lambda: _overview(record),
        lambda: Figure(
            "data_coverage",
            "Coverage over time",
            partial(_draw_coverage, record),
            "The shaded months are out of sample.",
            height=1.5,
        ),
        lambda: _roles(summary.roles),
        lambda: _counts(summary.counts),
        lambda: _missing(summary.missing),
    )


def _overview(record: Record) -> str:
    panel = record.diagnostics["panel"]
    assets, dates = panel["assets"], panel["date"]
    return (
        f"{assets.sum():,} asset-months from {dates.min():%B %Y} to {dates.max():%B %Y}: "
        f"{assets.median():,.0f} assets in the median month, {assets.min():,} at least and "
        f"{assets.max():,} at most."
    )


def _draw_coverage(record: Record, panels: Panels) -> None:
    coverage, [panel] = record.diagnostics["panel"].set_index("date"), panels
    months = month_axis(panel, coverage.index)
    tested = months[coverage.index >= record.forecasts["date"].min()]
    panel.axvspan(tested[0], tested[-1], color=COLOURS[0], alpha=0.07, linewidth=0)
    panel.plot(months, coverage["assets"], label="Present")
    known = coverage["known_targets"].iloc[:-1]
    panel.plot(months[:-1], known, "--", linewidth=1, label="With a return the month after")
    panel.set(title="Assets", ylim=(0, 1.08 * coverage["assets"].max()))


def _roles(roles: Mapping[str, str]) -> list[Table]:
    columns = pd.Series(list(roles), list(roles.values()), dtype=str).groupby(level=0, sort=False)
    # A row that fits a page, however many columns share a role.
    rows = [
        (str(role), ", ".join(names.iloc[start : start + _NAMES_A_ROW]))
        for role, names in columns
        for start in range(0, len(names), _NAMES_A_ROW)
    ]
    frame = pd.DataFrame(rows, columns=["Role", "Columns"])
    return [Table("data_roles", "Each column's role", frame)] if rows else []


def _counts(counts: Mapping[str, int]) -> list[Table]:
    title = "Dropped, filled or flagged"
    return _listing("data_counts", title, counts, ["What", "Count"], Count=",")


def _missing(missing: Mapping[str, float]) -> list[Table]:
    shares = {name: share for name, share in sorted(missing.items(), key=lambda m: -m[1]) if share}
    title = "Characteristics with missing values"
    return _listing("data_missing", title, shares, ["Characteristic", "Missing"], Missing=".1%")


def _listing(
    name: str, title: str, items: Mapping[str, Any], header: list[str], **formats: str
) -> list[Table]:
    frame = pd.DataFrame(list(items.items()), columns=header)
    return [Table(name, title, frame, formats=formats)] if items else []
