"""Tables as CSV and as booktabs LaTeX. In both, the user's text stays text."""

import unicodedata
from typing import Any

from premia.evaluation.table import Table

ROWS_A_PAGE = 42
WRAPPED = 36  # a column of text with more characters than this is set as a paragraph
# The most characters that fit across a page with one-inch margins, by font size.
SIZES = {r"\small": 96, r"\footnotesize": 108, r"\scriptsize": 124}
ESCAPES = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{character: f"{{{character}}}" for character in "[]*`"},  # arguments to \\, or ligatures
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "-": "-{}",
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
    """One `table` float for each page of rows. It needs booktabs and no other package."""
    rows = table.rows()
    widths = [
        max(map(len, [*name.split(), *(row[column] for row in rows), ""]))
        for column, name in enumerate(table.header)
    ]
    across = sum(min(width, WRAPPED) + 2 for width in widths)
    size = next((size for size, most in SIZES.items() if across <= most), r"\tiny")
    alignment = "".join(
        "r" if numeric else "l" if width <= WRAPPED else f"p{{{WRAPPED // 2}em}}"
        for numeric, width in zip(table.numeric, widths, strict=True)
    )
    header = " & ".join(map(_heading, table.header, table.numeric))
    title = escape(table.title + " (simulated data)" * simulated)
    pages = [
        [
            r"\begin{table}[htbp]",
            rf"\centering{size}\setlength{{\tabcolsep}}{{0.5em}}",
            rf"\caption{{{title} (continued)}}"
            if start
            else rf"\caption{{{title}}}\label{{tab:{table.name}}}",
            rf"\begin{{tabular}}{{{alignment}}}",
            rf"\toprule {header} \\ \midrule",
            *(_row(row, table.numeric) for row in rows[start : start + ROWS_A_PAGE]),
            r"\bottomrule",
            r"\end{tabular}",
            rf"\par\smallskip\parbox{{0.95\linewidth}}{{\footnotesize {escape(table.caption)}}}",
            r"\end{table}",
        ]
        for start in range(0, max(len(rows), 1), ROWS_A_PAGE)
    ]
    return "".join(f"{line}\n" for page in pages for line in page)


def escape(text: str) -> str:
    return "".join(map(_character, unicodedata.normalize("NFC", " ".join(text.split()))))


def _character(character: str) -> str:
    if character in ESCAPES:
        return ESCAPES[character]
    accented = ord(character) in EUROPEAN and unicodedata.normalize("NFD", character)[-1] in ACCENTS
    if (character.isascii() and character.isprintable()) or accented or character in LETTERS:
        return character
    return f"{{[}}U+{ord(character):04X}{{]}}"


def _heading(name: str, numeric: bool) -> str:
    """The words of a number column's name are stacked, to keep the table narrow."""
    words = [escape(word) for word in name.split()]
    if numeric and len(words) > 1 and len(name) > 8:
        return r"\begin{tabular}[b]{@{}r@{}}" + r"\\".join(words) + r"\end{tabular}"
    return " ".join(words)


def _row(cells: list[str], numeric: list[bool]) -> str:
    shown = (
        f"$-${escape(cell[1:])}" if number and cell.startswith("-") else escape(cell)
        for cell, number in zip(cells, numeric, strict=True)
    )
    return " & ".join(shown) + r" \\"
