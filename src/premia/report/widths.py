"""Fitting a table to paper, for LaTeX and for the printed page. Widths are in ems."""

import re
from functools import lru_cache

import numpy as np

from premia.core.arrays import Floats
from premia.evaluation.table import Table

WRAPPED = 13.0
"""A wider cell is set as a paragraph of this width."""
COLUMN_GAP = 0.7
"""The least space between two columns."""

# Computer Modern's widths, rounded up by class. A digit is half an em.
_WIDTHS = {
    **dict.fromkeys("0123456789acegosz/", 0.5),
    **dict.fromkeys("bdhknpquvxy_", 0.56),
    **dict.fromkeys(" .,:;'ilfj", 0.32),
    **dict.fromkeys("()rtI", 0.4),
    **dict.fromkeys("%mM", 0.9),
    **dict.fromkeys("W\N{HORIZONTAL ELLIPSIS}", 1.3),
}
_CAPITAL = 0.78
_CODE_POINT = 5.2  # such as [U+4E2D]
_LAST_EUROPEAN = "\u017f"
_LIMITS_TRIED = 8
_SHORT_HEADING = 4.0  # no wider than the numbers under it


@lru_cache(maxsize=2**14)
def width(text: str) -> float:
    """About how wide a text is set, and seldom less."""
    return sum(_WIDTHS.get(c, _CAPITAL if c <= _LAST_EUROPEAN else _CODE_POINT) for c in text)


def heading_lines(name: str, numeric: bool) -> list[str]:
    """The words of a number column's name are stacked, to keep the table narrow."""
    if not numeric or width(name) <= _SHORT_HEADING:
        return [name]
    return re.split(r"\s+|(?<=\w\w\w[-=])", name)


def column_widths(table: Table) -> list[float]:
    """Of each column, with the gap to the next."""
    headings = map(heading_lines, table.header, table.numeric)
    rows = table.rows()
    return [
        COLUMN_GAP + min(WRAPPED, max(map(width, [*lines, *(row[column] for row in rows)])))
        for column, lines in enumerate(headings)
    ]


def column_groups(table: Table, room: float) -> list[list[int]]:
    """The columns, in the fewest even groups that fit across; each repeats the leading text."""
    widths = np.array(column_widths(table))
    room += COLUMN_GAP  # the last column needs none
    if widths.sum() <= room:
        return [list(range(len(widths)))]
    leading_text = max(1, [*table.numeric, True].index(True))
    leaves_room = widths.cumsum() + widths.max() <= room
    keys = min(leading_text, int(leaves_room[:-1].sum()))
    free = room - widths[:keys].sum()
    blocks: list[list[int]] = []
    for block in _related(table.header, keys):
        blocks += [block] if widths[block].sum() <= free else [[column] for column in block]
    # Filling each group to the brim gives the fewest; the least width that keeps to it evens them.
    fewest = len(_filled(blocks, widths, free))
    limits = np.linspace(widths[keys:].sum() / fewest, free, _LIMITS_TRIED)
    groups = next(g for limit in limits if len(g := _filled(blocks, widths, limit)) == fewest)
    return [[*range(keys), *group] for group in groups]


def _related(header: list[str], start: int) -> list[list[int]]:
    """Runs of columns that read together: those with one first word, and any test of theirs."""
    blocks: list[list[int]] = []
    previous = None
    for column in range(start, len(header)):
        word = header[column].partition(" ")[0]
        if blocks and word in (previous, "t", "p"):
            blocks[-1].append(column)
        else:
            blocks.append([column])
        previous = word
    return blocks


def _filled(blocks: list[list[int]], widths: Floats, limit: float) -> list[list[int]]:
    groups: list[list[int]] = []
    for block in blocks:
        if groups and widths[groups[-1] + block].sum() <= limit:
            groups[-1] = groups[-1] + block
        else:
            groups.append(block)
    return groups
