"""The report of one run."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd

from premia.core.errors import ConfigError
from premia.core.record import Record
from premia.core.validation import suggestion
from premia.evaluation.accuracy import monthly_scores
from premia.evaluation.headline import CONFIDENCE_QUESTION
from premia.evaluation.returns import Returns
from premia.report.covariance import covariance_section
from premia.report.page import Section, public, render_page, tidy, write_page
from premia.report.sections.calibration import calibration_section
from premia.report.sections.data import data_section
from premia.report.sections.drivers import driver_section
from premia.report.sections.errors import confidence_section, coverage_section
from premia.report.sections.fits import fit_section
from premia.report.sections.forecasts import forecast_section, predictor_section
from premia.report.sections.industries import industry_section
from premia.report.sections.latest import latest_section
from premia.report.sections.opening import confident_sorts_section, opening_section
from premia.report.sections.portfolios import gap_section, portfolio_section
from premia.report.sections.signal import signal_section
from premia.report.sections.trading import risk_section, trading_section


def write_report(
    record: Record,
    folder: Path,
    figure_types: Sequence[str] = ("svg",),
    beside: Sequence[str] = (),
) -> list[Section]:
    """Write report.html, tables/ and figures/ in `folder`; the rest is as in `write_page`."""
    sections = report_sections(record)
    write_page(folder, _title(record), sections, record.simulated, figure_types, beside)
    return sections


def public_report(record: Record, folder: Path, sections: list[Section]) -> str:
    """The page that `write_report` wrote, without what may name single assets."""
    return render_page(folder, _title(record), public(sections), record.simulated)


def report_sections(record: Record) -> list[Section]:
    """The page's sections, in order. No figure is drawn yet."""
    return tidy(list(_sections(record)))


def report_table(record: Record, name: str) -> pd.DataFrame:
    """One of `report_tables`, by name. Only the sections up to its own are computed."""
    names = []
    for found, frame in report_tables(record):
        if found == name:
            return frame
        names.append(found)
    raise ConfigError(f"This run's report has no table {name!r}. {suggestion(name, names)}")


def report_tables(record: Record) -> Iterator[tuple[str, pd.DataFrame]]:
    """Each table of the report in turn, unrounded, after the stem of its files."""
    for section in _sections(record):
        for table in section.tables:
            yield table.name, table.frame.rename_axis(columns=None).reset_index(drop=True)


def _sections(record: Record) -> Iterator[Section]:
    returns = Returns.of(record)
    yield (opening := opening_section(record, returns))
    yield signal_section(record)
    yield data_section(record)
    yield portfolio_section(record, returns)
    yield (gaps := gap_section(returns))
    yield trading_section(record, returns)
    yield risk_section(record, returns)
    monthly = monthly_scores(record.forecasts)
    yield forecast_section(record, monthly)
    yield calibration_section(record, returns, monthly)
    yield predictor_section(record)
    yield driver_section(record)
    yield confident_sorts_section(record, returns, gaps, opening.title == CONFIDENCE_QUESTION)
    yield confidence_section(record, monthly)
    yield coverage_section(record)
    yield covariance_section(record)
    yield industry_section(record)
    yield latest_section(record)
    yield fit_section(record)


def _title(record: Record) -> str:
    ran = f"{record.data.label or record.choices['data']}: {record.choices['model']}"
    return f"{record.name} ({ran})" if record.name else ran
