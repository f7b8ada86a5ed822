"""Figures in the house style. matplotlib is imported only when one is drawn."""

import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pandas as pd

from premia.core.arrays import Ints

if TYPE_CHECKING:
    from matplotlib.axes import Axes as Axes

Panels: TypeAlias = "Sequence[Axes]"

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#333333", "#999999")
GREY = "#6b7280"
WIDTH = 9.0  # inches, as are all margins
NAMES_MARGIN = 1.9
STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "premia",
    "pdf.fonttype": 42,
    "text.parse_math": False,
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.linewidth": 0.6,
    "axes.titlesize": 9.5,
    "axes.titlelocation": "left",
    "axes.titley": 1.0,  # a fixed place spares measuring every label
    "axes.axisbelow": True,
    "axes.grid": True,
    "axes.grid.axis": "y",
    "grid.color": "#e5e7eb",
    "xtick.color": GREY,
    "ytick.color": GREY,
    "xtick.labelcolor": "#1f2937",
    "ytick.labelcolor": "#1f2937",
    "lines.linewidth": 1.4,
    "lines.markersize": 4,
    "legend.frameon": False,
}
UNDATED = {".svg": {"Date": None}, ".pdf": {"CreationDate": None}, ".png": {}}


@dataclass(frozen=True, eq=False)
class Figure:
    """`draw` gets the panels, row by row. Labelled artists make one legend under them all.

    Title each panel with what it shows and its unit, in place of a y label.
    """

    name: str  # the stem of its files
    title: str
    draw: Callable[[Panels], None]
    note: str = ""
    columns: int = 1
    rows: int = 1
    height: float = 2.4  # of one row of panels
    left: float = 0.65  # room for the y tick labels


def month_axis(panel: "Axes", dates: pd.Index) -> Ints:
    """Tick the x axis in years or months, and return where each date lies on it."""
    months = dates.to_numpy().astype("datetime64[M]").astype(int)
    first, last = months.min(), max(months.max(), months.min() + 1)
    most = 3 + 8 * panel.get_position().width
    step = next((s for s in (1, 3, 6, 12, 24, 60, 120, 240) if last - first < most * s), 600)
    ticks = np.arange(-(-first // step) * step, last + 1, step)
    unit = "datetime64[M]" if step < 12 else "datetime64[Y]"
    panel.set_xticks(ticks, ticks.astype("datetime64[M]").astype(unit).astype(str))
    panel.set_xlim(first, last)
    return months


def name_rows(panel: "Axes", names: Iterable[str]) -> None:
    """Label y = 0, 1, ... from the top down. The figure needs `left=NAMES_MARGIN`."""
    labels = [_shortened(name, 24) for name in names]
    panel.set_yticks(range(len(labels)), labels)
    panel.set_ylim(len(labels) - 0.4, -0.6)
    panel.grid(False, axis="y")
    panel.grid(True, axis="x")


def zero_line(panel: "Axes") -> None:
    panel.axhline(0, color=GREY, linewidth=0.7)


def save_figure(figure: Figure, paths: Sequence[Path], simulated: bool) -> None:
    """Draw once, and write a file of each type: .svg, .pdf or .png."""
    import matplotlib
    from cycler import cycler

    style = {**matplotlib.rcParamsDefault, **STYLE, "axes.prop_cycle": cycler(color=COLOURS)}
    del style["backend"]
    with matplotlib.rc_context(style), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the reader's fonts draw the text
        canvas = _draw(figure, simulated)
        for path in paths:
            canvas.savefig(path, metadata=UNDATED[path.suffix], dpi=150)


def _shortened(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most - 1]}\N{HORIZONTAL ELLIPSIS}"


def _draw(figure: Figure, simulated: bool) -> Any:
    import matplotlib.figure

    canvas = matplotlib.figure.Figure()
    panels = canvas.subplots(figure.rows, figure.columns, squeeze=False).ravel().tolist()
    figure.draw(panels)
    entries = {
        label: handle
        for panel in panels
        for handle, label in zip(*panel.get_legend_handles_labels(), strict=True)
    }
    across = max(1, min(5, 125 // (max(map(len, entries), default=0) + 7)))
    below = 0.35 + 0.2 * any(panel.get_xlabel() for panel in panels)
    legend, above, gap = 0.21 * -(-len(entries) // across) + 0.05, 0.45, 0.7
    height = figure.rows * (above + figure.height + below) + legend
    width = (WIDTH - figure.left - 0.2 - gap * (figure.columns - 1)) / figure.columns
    canvas.set_size_inches(WIDTH, height)
    canvas.subplots_adjust(
        left=figure.left / WIDTH,
        right=1 - 0.2 / WIDTH,
        bottom=(below + legend) / height,
        top=1 - above / height,
        wspace=gap / width,
        hspace=(above + below) / figure.height,
    )
    if entries:
        labels = [_shortened(label, 110) for label in entries]
        canvas.legend(entries.values(), labels, loc="lower center", ncols=across, borderaxespad=0)
    if simulated:
        corner = (1 - 0.2 / WIDTH, 1 - 0.05 / height)
        canvas.text(*corner, "SIMULATED DATA", ha="right", va="top", size=7.5, color=COLOURS[1])
    return canvas
