"""Keeping the record of what happened to the input."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from premia.core.panel import Panel


def noted(
    panel: Panel, *, counts: Mapping[str, int] | None = None, notes: Iterable[str] = ()
) -> Panel:
    """The panel with more in its summary. A count of zero is not worth a line."""
    summary = panel.summary
    added = {what: count for what, count in (counts or {}).items() if count}
    summary = replace(summary, counts=summary.counts | added, notes=(*summary.notes, *notes))
    return replace(panel, summary=summary)
