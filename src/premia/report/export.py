"""Tables as CSV, in which the user's text stays text."""

from typing import Any

from premia.evaluation.table import Table


def to_csv(table: Table, simulated: bool) -> str:
    """Every row, unrounded. Simulated results get a column that says so."""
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
