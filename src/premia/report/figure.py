"""A figure, and what its `draw` function may use. matplotlib is imported only to draw one."""

import zlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pandas as pd

from premia.core.arrays import Floats
from premia.evaluation.returns import split_name

if TYPE_CHECKING:
    from matplotlib.axes import Axes as Axes

Panels: TypeAlias = "Sequence[Axes]"

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#333333", "#999999")
"""Okabe and Ito's colours, which colour-blind readers can tell apart."""
GREY = "#6b7280"
NAMES_MARGIN = 1.55
"""A figure's `left` where its rows are labelled by `name_rows`, in inches."""
CRASHES = {
    "1987": ("1987-09-30", "1987-12-31"),
    "Dot-com": ("2000-03-31", "2002-10-31"),
    "Financial crisis": ("2007-10-31", "2009-03-31"),
    "Covid": ("2020-01-31", "2020-04-30"),
}
"""The four that Filipovic and Schneider shade. They give no dates, so these are ours."""

_LONGEST_NAME = 20
_ROW_HEIGHT, _AROUND_ROWS = 0.16, 0.3  # inches
_BLUE, _RED, _GREEN, _PINK, _ORANGE, _SKY, _BLACK, _SILVER = COLOURS
_LINES = {
    "confident_hl": (_BLUE, "-"),
    "one_percent_hl": (_ORANGE, "-"),
    "hl": (_GREEN, "-"),
    "low_confident_hl": (_SKY, "-"),
    "low_ivol_hl": (_PINK, "-"),
    "robust": (_RED, "-"),
    "cmve": (_BLACK, "-"),
    "equal_weight": (_SILVER, "-"),
    "signal_hl": (_BLACK, "--"),
    "t_sorted": (_BLUE, "--"),
    "matching_hl": (_ORANGE, "--"),
    "ambiguity_averse": (_GREEN, "--"),
    "adaptive_lasso": (_SKY, "--"),
    "low_confident_ivol_hl": (_PINK, "--"),
    "mean_variance": (_RED, "--"),
}
_OTHER_DASHES = (":", "-.", (0, (6, 1.5, 1, 1.5, 1, 1.5)), (0, (8, 4)))


@dataclass(frozen=True, eq=False)
class Figure:
    """Panels of four inches each, which the page sets side by side or, on a phone, stacks."""

    name: str
    """The stem of its files."""
    title: str
    draw: Callable[[Panels], None]
    """Gets the panels, row by row. Labelled artists make one legend under them all.

    Title each panel with what it shows and its unit, in place of a y label.
    """
    note: str = ""
    columns: int = 1
    rows: int = 1
    height: float = 2.2
    """Of one panel, in inches."""
    left: float = 0.55
    """The room for each panel's y tick labels, in inches."""
    source: str = ""
    """The paper's figure that it follows."""


def line_style(portfolio: str) -> dict[str, Any]:
    """A portfolio's `color` and `linestyle`. They follow from its strategy's name alone."""
    strategy = split_name(portfolio)[0]
    dash, colour = divmod(zlib.crc32(strategy.encode()), len(COLOURS))
    unlisted = COLOURS[colour], _OTHER_DASHES[dash % len(_OTHER_DASHES)]
    return dict(zip(("color", "linestyle"), _LINES.get(strategy, unlisted), strict=True))


def date_positions(dates: Any) -> Floats:
    """Where dates lie on a `month_axis`."""
    from matplotlib.dates import date2num

    days: Floats = date2num(np.asarray(dates, "datetime64[D]"))  # type: ignore[no-untyped-call]
    return days


def month_axis(panel: "Axes", dates: pd.Index) -> Floats:
    """Make the x axis span these dates, and return where each lies on it."""
    from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

    days, shortest_span = date_positions(dates), 31
    panel.set_xlim(days.min(), max(days.max(), days.min() + shortest_span))
    locator = AutoDateLocator(minticks=2, maxticks=7)  # type: ignore[no-untyped-call]
    panel.xaxis.set_major_locator(locator)
    panel.xaxis.set_major_formatter(ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
    return days


def shade_crashes(panel: "Axes") -> None:
    """Shade the `CRASHES` that a `month_axis` reaches. Simulated months have none."""
    first, last = panel.get_xlim()
    for start, stop in map(date_positions, CRASHES.values()):
        if start < last and stop > first:
            panel.axvspan(start, stop, color=GREY, alpha=0.18, linewidth=0, label="Market crash")


def name_rows(panel: "Axes", names: Iterable[str]) -> None:
    """Label y = 0, 1, ... from the top down. The figure needs `left=NAMES_MARGIN`."""
    labels = [shortened(name, _LONGEST_NAME) for name in names]
    panel.set_yticks(range(len(labels)), labels)
    panel.set_ylim(len(labels) - 0.4, -0.6)
    panel.grid(False, axis="y")
    panel.grid(True, axis="x")


def height_of_rows(count: int) -> float:
    """The `Figure.height` that gives so many `name_rows` room."""
    return _AROUND_ROWS + count * _ROW_HEIGHT


def zero_line(panel: "Axes") -> None:
    """A thin horizontal line at zero."""
    panel.axhline(0, color=GREY, linewidth=0.7)


def shortened(text: str, most: int) -> str:
    """At most `most` characters, with an ellipsis for what is cut."""
    return text if len(text) <= most else f"{text[: most - 1]}\N{HORIZONTAL ELLIPSIS}"
