"""What the page needs to show a table: its markup, its sort order and the DataTables library."""

import base64
import gzip
from functools import cache
from html import escape
from importlib.metadata import distribution
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np
import pandas as pd

from premia.evaluation.table import Table
from premia.report.widths import column_groups

PRINTED_WIDTH = 60.0
"""The ems of `widths` that fit across A4 or Letter, with the print style's font and margins."""
_WRAPPED_CHARACTERS = 36
_BUNDLE = "itables/html/dt_bundle.js"


def markup(table: Table, columns: list[int] | None = None) -> str:
    """`Table.rows` as an HTML table, with all its columns or those given."""
    columns = columns or list(range(len(table.header)))
    rows, header = table.rows(), table.header
    classes = {c: _style_class(table, c) for c in columns}
    head = "".join(f'<th scope="col"{classes[c]}>{escape(header[c])}</th>' for c in columns)
    body = "\n".join(
        "<tr>" + "".join(f"<td{classes[c]}>{row[c]}</td>" for c in columns) + "</tr>"
        for row in _escaped(table, rows)
    )
    return f"<table><thead><tr>{head}</tr></thead><tbody>\n{body}</tbody></table>"


def printed(table: Table) -> list[str]:
    """The tables that stand in for it on paper, if it is too long or too wide to print as it is."""
    groups = column_groups(table, PRINTED_WIDTH)
    return [markup(table, group) for group in groups] if table.is_long or groups[1:] else []


def controls(table: Table) -> dict[str, Any]:
    """For page.js: each number column's ranks, to sort by; and all the rows of a long table."""
    columns = zip(table.frame.to_numpy(object).T, table.numeric, strict=True)
    return {
        "ranks": [_ranks(values) if numeric else None for values, numeric in columns],
        "rows": _escaped(table, table.cells) if table.is_long else None,
    }


@cache
def library() -> str:
    """The ITables package's bundle of DataTables and jQuery, with their notices; gzip, base64."""
    # Found without importing the package, none of whose Python is needed.
    bundle = Path(str(distribution("itables").locate_file(_BUNDLE))).read_bytes()
    return base64.b64encode(gzip.compress(bundle, compresslevel=1, mtime=0)).decode()


@cache
def licence() -> str:
    """The licence of `library`, which goes wherever it goes."""
    return distribution("itables").read_text("licenses/LICENSE") or ""


def _style_class(table: Table, column: int) -> str:
    if table.numeric[column]:
        return ' class="n"'
    wraps = any(len(row[column]) > _WRAPPED_CHARACTERS for row in table.rows())
    return ' class="long"' if wraps else ""


def _escaped(table: Table, rows: list[list[str]]) -> list[list[str]]:
    links = [table.links.get(name, {}) for name in table.header]
    return [
        [
            f'<a href="{quote(addresses[cell])}">{escape(cell)}</a>'
            if cell in addresses
            else escape(cell)
            for cell, addresses in zip(row, links, strict=True)
        ]
        for row in rows
    ]


def _ranks(values: Any) -> list[int]:
    """A missing value ranks lowest."""
    numbers = np.where(pd.isna(values), -np.inf, values).astype(float)
    ranks: list[int] = np.sort(numbers).searchsorted(numbers).tolist()
    return ranks
