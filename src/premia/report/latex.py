"""Tables as LaTeX that needs no package but booktabs, and fits a 12pt article's page."""

import math
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from premia.evaluation.table import Table
from premia.report.widths import (
    COLUMN_GAP,
    WRAPPED,
    column_groups,
    column_widths,
    heading_lines,
    width,
)


@dataclass(frozen=True)
class _Font:
    command: str
    em: float  # in points of a 12pt article, as are the lengths below
    line: float


_TEXT_WIDTH, _TEXT_HEIGHT = 390.0, 548.0
_USUAL, _SMALL = _Font(r"\footnotesize", 10.0, 12.0), _Font(r"\scriptsize", 8.5, 9.5)
_NORMAL = _Font(r"\normalsize", 11.75, 14.5)
_CAPTION_SPACE = 50.0  # the table's number, and the space around the caption and the note
_RULES = 2  # the lines that a tabular's rules and the space after it take
_LINE_FILL = 0.7  # ragged lines are seldom filled less than this

_ESCAPES = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{character: f"{{{character}}}" for character in "[]*`"},  # arguments to \\, or ligatures
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "\N{EN DASH}": "--",
    "\N{HORIZONTAL ELLIPSIS}": r"\dots{}",
    "\N{SUPERSCRIPT TWO}": "$^2$",
    "\N{PLUS-MINUS SIGN}": r"$\pm$",
}
# What pdflatex can set with no font package: these letters, and these accents on any letter.
_LETTERS = "ßæÆœŒøØłŁ"
_ACCENTS = "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327"
_EUROPEAN = range(0xC0, 0x180)
_UNUSUAL = re.compile(r"-(?=-)|[^A-Za-z0-9 .,:;()/=+'-]")
_PIECES = re.compile(r"[A-Za-z0-9.]{0,11}.[\u0300-\u036f]*")  # a long word may break after each


def to_latex(table: Table, simulated: bool) -> str:
    """A `table` float. Further floats, if it needs them, continue it under the same number."""
    font = _USUAL if sum(column_widths(table)) <= _TEXT_WIDTH / _USUAL.em else _SMALL
    words = _height(table.title, _NORMAL) + _height(table.caption, _SMALL) + _CAPTION_SPACE
    lines_a_float = (_TEXT_HEIGHT - words) / font.line
    floats: list[list[str]] = []
    free = 0.0
    for columns in column_groups(table, _TEXT_WIDTH / font.em):
        for tabular, lines in _tabulars(table, columns, lines_a_float):
            if lines > free:
                floats.append([])
                free = lines_a_float
            floats[-1].append(tabular)
            free -= lines

    title = escape(f"{table.title} (simulated data)" if simulated else table.title)
    label = f"tab:{table.name}"
    first = rf"\caption{{{title}}}\label{{{label}}}\smallskip"
    continued = rf"\tablename~\ref{{{label}}} (continued): {title}\par\smallskip"
    note = rf"\parbox{{\linewidth}}{{{_SMALL.command}\raggedright {escape(table.caption)}}}"
    source: list[str] = []
    for tabulars in floats:
        source += [
            r"\begin{table}[!htbp]\centering",
            continued if source else first,
            rf"{font.command}\setlength{{\tabcolsep}}{{{COLUMN_GAP / 2}em}}",
            *(rf"{tabular}\par\smallskip" for tabular in tabulars),
            note,
            r"\end{table}",
        ]
    if len(floats) > 1:  # LaTeX gives up once some fifty floats are waiting for a page
        source.append(r"\clearpage")
    return "".join(f"{line}\n" for line in source)


@lru_cache(maxsize=2**14)
def escape(text: str) -> str:
    """Text that pdflatex sets as it reads. A character that it lacks shows as its code."""
    plain = unicodedata.normalize("NFC", " ".join(text.split()))
    return _UNUSUAL.sub(lambda match: _character(match[0]), plain)


def _character(character: str) -> str:
    if character == "-":
        return "-{}"  # two hyphens, not a dash
    if character in _ESCAPES:
        return _ESCAPES[character]
    accent = unicodedata.normalize("NFD", character)[-1]
    accented = ord(character) in _EUROPEAN and accent in _ACCENTS
    if (character.isascii() and character.isprintable()) or accented or character in _LETTERS:
        return character
    return f"{{[}}U+{ord(character):04X}{{]}}"


def _tabulars(table: Table, columns: list[int], most_lines: float) -> Iterator[tuple[str, int]]:
    """The given columns in runs of rows that each fit a page, with the lines that each takes."""
    numeric, header = table.numeric, table.header
    headings = [heading_lines(header[c], numeric[c]) for c in columns]
    alignment = "".join("r" if numeric[c] else "l" for c in columns)
    top = [
        rf"\begin{{tabular*}}{{\linewidth}}{{@{{\extracolsep{{\fill}}}}{alignment}@{{}}}}",
        r"\toprule",
        " & ".join(map(_heading, headings)) + r" \\ \midrule",
    ]
    bottom = [r"\bottomrule", r"\end{tabular*}"]
    frame_lines = _RULES + max((sum(map(_lines, lines)) for lines in headings), default=0)
    body: list[str] = []
    lines = frame_lines
    for row in table.rows():
        height = max(_lines(row[c]) for c in columns)
        if body and lines + height > most_lines:
            yield "\n".join(top + body + bottom), lines
            body, lines = [], frame_lines
        body.append(" & ".join(_cell(row[c], numeric[c]) for c in columns) + r" \\")
        lines += height
    yield "\n".join(top + body + bottom), lines


def _height(paragraph: str, font: _Font) -> float:
    return math.ceil(width(paragraph) * font.em / (_LINE_FILL * _TEXT_WIDTH)) * font.line


def _lines(text: str) -> int:
    return 1 if width(text) <= WRAPPED else math.ceil(width(text) / (_LINE_FILL * WRAPPED))


def _heading(lines: list[str]) -> str:
    if len(lines) == 1:
        return _text(lines[0])
    return r"\begin{tabular}[b]{@{}r@{}}" + r"\\".join(map(_text, lines)) + r"\end{tabular}"


def _cell(text: str, numeric: bool) -> str:
    return f"$-${escape(text[1:])}" if numeric and text.startswith("-") else _text(text)


def _text(text: str) -> str:
    if width(text) <= WRAPPED:
        return escape(text)
    words = (r"\allowbreak{}".join(map(escape, _PIECES.findall(word))) for word in text.split())
    return rf"\parbox[t]{{{WRAPPED}em}}{{\raggedright {' '.join(words)}\strut}}"
