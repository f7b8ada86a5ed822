"""The report of one run."""

from pathlib import Path

from premia.core.record import Record
from premia.evaluation.metrics import headline
from premia.report.page import Section, public, render_page, write_page


def write_report(record: Record, folder: Path) -> list[Section]:
    """Write report.html, tables/ and figures/ in `folder`."""
    sections = [Section("Portfolios", tables=[headline(record)])]
    write_page(folder, _title(record), sections, record.simulated)
    return sections


def public_report(record: Record, folder: Path, sections: list[Section]) -> str:
    """The page that `write_report` wrote, without its rows about single assets."""
    return render_page(folder, _title(record), public(sections), record.simulated)


def _title(record: Record) -> str:
    model, data = record.choices.get("model", "Forecasts"), record.choices.get("data", "data")
    return f"{model} on {record.data.label or data}"
