"""Keeping the record of what happened to the input."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from premia.core.arrays import Mask
from premia.core.panel import DataSummary, Panel


@dataclass
class Tally:
    """A `DataSummary` in the making."""

    roles: dict[str, str] = field(default_factory=dict)
    counts: dict[str, int] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def count(self, what: str, cases: Mask) -> None:
        """Add the number of marked `cases` to those of the kind `what`."""
        if cases.any():
            self.counts[what] = self.counts.get(what, 0) + int(cases.sum())

    def include(self, other: "Tally", label: str) -> None:
        """Take over the record of a second file."""
        self.roles |= {f"{name} ({label})": role for name, role in other.roles.items()}
        self.counts |= {f"{what} ({label})": count for what, count in other.counts.items()}
        self.notes += other.notes

    def summary(self, label: str) -> DataSummary:
        """What has been noted so far."""
        return DataSummary(label, dict(self.roles), {}, dict(self.counts), tuple(self.notes))


def noted(
    panel: Panel, *, counts: Mapping[str, int] | None = None, notes: Iterable[str] = ()
) -> Panel:
    """The panel with more in its summary. A count of zero is not worth a line."""
    summary = panel.summary
    added = {what: count for what, count in (counts or {}).items() if count}
    summary = replace(summary, counts=summary.counts | added, notes=(*summary.notes, *notes))
    return replace(panel, summary=summary)
