"""Drawing a figure into files, and cutting its SVG into pieces that a narrow page can stack.

Each panel has a cell of a fixed size, and the legend a strip of one cell's width under them.
A layout engine would draw everything twice, and leave the page no straight cuts.
"""

import math
import re
import textwrap
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from premia.report.figure import COLOURS, GREY, Figure, Panels, shortened

# In inches. A cell fills a phone's screen with its text at 10 pixels or more.
_CELL = 4.0
_ABOVE, _BELOW, _RIGHT = 0.42, 0.46, 0.2  # the room for two lines of title; ticks and an x label
_TITLE_INDENT, _X_LABEL_DROP, _Y_LABEL_INDENT = 0.08, 0.27, 0.17
_LEGEND_LINE = 0.19
_POINTS = 72  # SVG units to the inch

_LINE_CHARACTERS = 54  # that fit across a cell
_HANDLE_CHARACTERS = 7
_LONGEST_LABEL = 110
_TICKS = 5  # ticks are most of the time that drawing takes

_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "pdf.fonttype": 42,
    "text.parse_math": False,
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.spines.left": False,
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
    "ytick.left": False,
    "xtick.labelcolor": "#1f2937",
    "ytick.labelcolor": "#1f2937",
    "lines.linewidth": 1.4,
    "lines.markersize": 4,
    "legend.frameon": False,
    "legend.columnspacing": 1.0,
    "legend.handletextpad": 0.5,
    "legend.borderaxespad": 0.0,
}
_UNDATED = {
    ".svg": dict.fromkeys(("Date", "Creator", "Format", "Type")),
    ".pdf": {"CreationDate": None},
    ".png": {},
}


@dataclass(frozen=True)
class Pieces:
    """A figure's SVG, and the `viewBox` of each part of it."""

    drawing: str
    """The markup inside the <svg> element."""
    panels: list[str]
    legend: str
    """Empty if there is none."""


def save_figure(figure: Figure, paths: Sequence[Path], simulated: bool) -> None:
    """Draw once, and write a file of each type: .svg, .pdf or .png."""
    import matplotlib.style
    from cycler import cycler

    # A salt of its own keeps a figure's ids the same in every run, and apart from other figures'.
    own: dict[Any, Any] = {"axes.prop_cycle": cycler(color=COLOURS), "svg.hashsalt": figure.name}
    with matplotlib.style.context(["default", _STYLE | own]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the reader's fonts draw the text
        canvas = _draw(figure, simulated)
        for path in paths:
            canvas.savefig(path, metadata=_UNDATED[path.suffix], dpi=200)


def cut(figure: Figure, svg: str) -> Pieces:
    """The pieces of the SVG that `save_figure` wrote."""
    whole = re.search(r'<svg [^>]*viewBox="0 0 (\S+) (\S+)"[^>]*>(.*)</svg>', svg, re.DOTALL)
    assert whole is not None
    across, down = _POINTS * _CELL, _POINTS * _row_height(figure)
    cells = [divmod(int(n), figure.columns) for n in re.findall(r'<g id="panel-(\d+)"', svg)]
    strip = float(whole[2]) - figure.rows * down
    legend = f"{(float(whole[1]) - across) / 2:g} {figure.rows * down:g} {across:g} {strip:g}"
    return Pieces(
        re.sub(r'\n *|(?<=<g) id="[^"]*"', " ", whole[3]),  # these ids recur in every figure
        [f"{column * across:g} {row * down:g} {across:g} {down:g}" for row, column in cells],
        legend if strip > 1 else "",
    )


def _row_height(figure: Figure) -> float:
    return _ABOVE + figure.height + _BELOW


def _draw(figure: Figure, simulated: bool) -> Any:
    import matplotlib.figure

    width, panels_height = figure.columns * _CELL, figure.rows * _row_height(figure)
    panel_width = _CELL - figure.left - _RIGHT
    canvas = matplotlib.figure.Figure((width, panels_height))
    panels = canvas.subplots(figure.rows, figure.columns, squeeze=False).ravel().tolist()
    for number, panel in enumerate(panels):
        panel.set_gid(f"panel-{number}")
        panel.locator_params(nbins=_TICKS, steps=[1, 2, 5, 10])
        panel.xaxis.set_label_coords(0.5, -_X_LABEL_DROP / figure.height)
        panel.yaxis.set_label_coords((_Y_LABEL_INDENT - figure.left) / panel_width, 0.5)
    figure.draw(panels)
    for panel in panels:
        title = textwrap.fill(panel.get_title("left"), _LINE_CHARACTERS, max_lines=2)
        panel.set_title(title, x=(_TITLE_INDENT - figure.left) / panel_width)

    strip = _LEGEND_LINE * (_add_legend(canvas, panels, panels_height) + simulated)
    height = panels_height + strip
    canvas.set_size_inches(width, height)
    canvas.subplots_adjust(
        left=figure.left / width,
        right=1 - _RIGHT / width,
        bottom=(_BELOW + strip) / height,
        top=1 - _ABOVE / height,
        wspace=(figure.left + _RIGHT) / panel_width,
        hspace=(_ABOVE + _BELOW) / figure.height,
    )
    if simulated:
        canvas.text(0.5, 0, "SIMULATED DATA", ha="center", va="bottom", color=COLOURS[1])
    return canvas


def _add_legend(canvas: Any, panels: Panels, panels_height: float) -> int:
    """Hang a legend under the panels, within a cell's width, and return the lines that it takes."""
    from matplotlib.transforms import offset_copy

    entries = {
        label: handle
        for panel in panels
        for handle, label in zip(*panel.get_legend_handles_labels(), strict=True)
    }
    if not entries:
        return 0
    room = _LINE_CHARACTERS - _HANDLE_CHARACTERS
    labels = [textwrap.fill(shortened(label, _LONGEST_LABEL), room) for label in entries]
    across = max(1, _LINE_CHARACTERS // (max(map(len, labels)) + _HANDLE_CHARACTERS))
    under_panels = offset_copy(canvas.transFigure, canvas, y=-panels_height)
    place = {"loc": "upper center", "bbox_to_anchor": (0.5, 1), "bbox_transform": under_panels}
    canvas.legend(entries.values(), labels, ncols=across, borderpad=0.1, **place)
    return math.ceil(sum(1 + label.count("\n") for label in labels) / across)
