"""The characteristics by which a report describes assets, and whose raw values a panel keeps."""

from premia.core.factors import style_columns
from premia.core.panel import Panel

MOST_DESCRIBED = 12
"""A panel with no more characteristics than this has them all described."""

# Beside size, book-to-market and momentum: illiquidity (Allena, Table VIII) and own volatility.
_ALSO_DESCRIBED = ("ill", "illiq", "illiquidity", "ami_126d", "idiovol", "ivol", "retvol")


def described_columns(panel: Panel) -> list[int]:
    """Columns of `panel.x`: all of a short list; of a long one, those that Allena describes."""
    extras = [column for column, name in enumerate(panel.names) if name.lower() in _ALSO_DESCRIBED]
    named = [*style_columns(panel).values(), *extras]
    if not named or len(panel.names) <= MOST_DESCRIBED:
        named += [column for column in range(len(panel.names)) if column not in named]
    return named[:MOST_DESCRIBED]


def raw_name(name: str) -> str:
    """The key in `Panel.columns` of a described series' values before any transform."""
    return f"raw {name}"
