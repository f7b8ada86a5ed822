"""Tables as CSV and as booktabs LaTeX. In both, the user's text stays text."""

import re
import unicodedata
from itertools import product
from typing import Any

import numpy as np

from premia.evaluation.table import Table

LINES_A_PAGE = 42
WRAPPED = 36  # a cell with more characters than this is set as a paragraph
# The most characters that fit across a page with one-inch margins, by font size.
SIZES = {r"\small": 92, r"\footnotesize": 102, r"\scriptsize": 116}
ESCAPES = {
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
}
# What pdflatex can set with no font package: these letters, and these accents on any letter.
LETTERS = "ßæÆœŒøØłŁ"
ACCENTS = "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327"
EUROPEAN = range(0xC0, 0x180)


def to_csv(table: Table, simulated: bool) -> str:
    frame = table.frame.set_axis([_inert(column) for column in table.header], axis="columns")
    for position, dtype in enumerate(frame.dtypes):
        if dtype.kind == "O":
            frame.isetitem(position, frame.iloc[:, position].map(_inert).to_numpy())
    if simulated:
        frame.insert(frame.shape[1], "simulated", True, allow_duplicates=True)
    return frame.to_csv(index=False, lineterminator="\r\n")


def _inert(value: Any) -> Any:
    """A leading apostrophe keeps a spreadsheet from running text as a formula."""
    formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if formula else value


def to_latex(table: Table, simulated: bool) -> str:
    """As many `table` floats as fit the rows and columns. They need no package but booktabs."""
    rows, numeric = table.rows(), table.numeric
    headings = list(map(_heading_lines, table.header, numeric))
    widths = [
        2 + min(WRAPPED, max(map(len, [*lines, *(row[column] for row in rows)])))
        for column, lines in enumerate(headings)
    ]
    tallest = max((1 + len(cell) // WRAPPED for row in rows for cell in row), default=1)
    per_page = max(1, LINES_A_PAGE // tallest)
    title = escape(table.title + " (simulated data)" * simulated)
    caption, lines = rf"\caption{{{title}}}\label{{tab:{table.name}}}", []
    for columns, start in product(_panels(widths, numeric), range(0, len(rows) or 1, per_page)):
        across = sum(widths[column] for column in columns)
        size = next((size for size, most in SIZES.items() if across <= most), r"\tiny")
        lines += [
            r"\begin{table}[htbp]",
            rf"\centering{size}\setlength{{\tabcolsep}}{{0.5em}}",
            caption,
            rf"\begin{{tabular}}{{{''.join('r' if numeric[c] else 'l' for c in columns)}}}",
            r"\toprule",
            " & ".join(_heading(headings[c]) for c in columns) + r" \\ \midrule",
            *(
                " & ".join(_cell(row[c], numeric[c]) for c in columns) + r" \\"
                for row in rows[start : start + per_page]
            ),
            r"\bottomrule",
            r"\end{tabular}",
            rf"\par\smallskip\parbox{{0.95\linewidth}}{{\footnotesize {escape(table.caption)}}}",
            r"\end{table}",
        ]
        caption = rf"\caption{{{title} (continued)}}"
    return "".join(f"{line}\n" for line in lines)


def _panels(widths: list[int], numeric: list[bool]) -> list[list[int]]:
    """The columns, in the fewest even groups that fit across; each repeats the leading text."""
    keys = numeric.index(True) if any(numeric) else 1
    rest = np.arange(keys, len(widths))
    for count in range(1, len(rest) + 1):
        panels = [[*range(keys), *part.tolist()] for part in np.array_split(rest, count)]
        if all(sum(widths[c] for c in panel) <= max(SIZES.values()) for panel in panels):
            return panels
    return [list(range(len(widths)))]


def escape(text: str) -> str:
    plain = unicodedata.normalize("NFC", " ".join(text.split()))
    return "".join(_character(c, after) for c, after in zip(plain, f"{plain[1:]} ", strict=False))


def _character(character: str, following: str) -> str:
    if character == following == "-":
        return "-{}"  # two hyphens, not a dash
    if character in ESCAPES:
        return ESCAPES[character]
    accented = ord(character) in EUROPEAN and unicodedata.normalize("NFD", character)[-1] in ACCENTS
    if (character.isascii() and character.isprintable()) or accented or character in LETTERS:
        return character
    return f"{{[}}U+{ord(character):04X}{{]}}"


def _heading_lines(name: str, numeric: bool) -> list[str]:
    """The words of a number column's name are stacked, to keep the table narrow."""
    return re.split(r"\s+|(?<=\w\w\w-)", name) if numeric and len(name) > 8 else [name]


def _heading(lines: list[str]) -> str:
    if len(lines) == 1:
        return escape(lines[0])
    return r"\begin{tabular}[b]{@{}r@{}}" + r"\\".join(map(escape, lines)) + r"\end{tabular}"


def _cell(text: str, numeric: bool) -> str:
    if numeric and text.startswith("-"):
        return f"$-${escape(text[1:])}"
    if len(text) <= WRAPPED:
        return escape(text)
    breakable = re.sub("([/=,])", r"\1\\allowbreak{}", escape(text))  # paths and overrides
    return rf"\parbox[t]{{{WRAPPED // 2}em}}{{\raggedright {breakable}\strut}}"
