"""The report of one run."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from premia.core.record import Record
from premia.evaluation.accuracy import monthly_scores
from premia.evaluation.performance import sharpe
from premia.evaluation.returns import Returns, label
from premia.report.covariance import covariance_section
from premia.report.page import Section, gather, public, render_page, tidy, write_page
from premia.report.sections.answer import answer
from premia.report.sections.data import data_section
from premia.report.sections.errors import confidence_section, coverage_section
from premia.report.sections.fits import fit_section
from premia.report.sections.forecasts import forecast_section, predictor_section
from premia.report.sections.industries import industry_section
from premia.report.sections.latest import latest_section
from premia.report.sections.portfolios import cumulative_figure, gap_section, portfolio_section


def write_report(
    record: Record, folder: Path, figure_types: Sequence[str] = ("svg",)
) -> list[Section]:
    """Write report.html, tables/ and figures/ in `folder`."""
    sections = report_sections(record)
    write_page(folder, _title(record), sections, record.simulated, figure_types)
    return sections


def public_report(record: Record, folder: Path, sections: list[Section]) -> str:
    """The page that `write_report` wrote, without its rows about single assets."""
    # A note on the data may quote an asset's row.
    quiet = data_section(replace(record, data=replace(record.data, notes=())))
    sections = [quiet if section.title == quiet.title else section for section in sections]
    return render_page(folder, _title(record), public(sections), record.simulated)


def report_sections(record: Record) -> list[Section]:
    returns, monthly = Returns.of(record), monthly_scores(record.forecasts)
    tests = gap_section(returns)
    verdict, details = answer(record, returns, tests.tables)
    opening = gather(
        "Did confidence help?",
        lambda: [details, _sample(returns), *record.notes],
        lambda: cumulative_figure(returns),
    )
    sections = [
        replace(opening, verdict=verdict),
        data_section(record),
        portfolio_section(record, returns),
        tests,
        forecast_section(record, monthly),
        predictor_section(record),
        confidence_section(record, monthly),
        coverage_section(record),
        covariance_section(record),
        industry_section(record),
        latest_section(record),
        fit_section(record),
    ]
    return tidy(sections)


def _title(record: Record) -> str:
    return f"{record.data.label or record.choices['data']}: {record.choices['model']}"


def _sample(returns: Returns) -> str:
    months = returns.gross.index
    if months.empty:
        return ""
    text = f"Test months: {len(months)}, from {months[0]:%B %Y} to {months[-1]:%B %Y}."
    net = returns.net.apply(lambda series: sharpe(series.to_numpy())).dropna()
    if len(net) > 1:
        best = label(str(net.idxmax()))
        text += f" After costs, {best} had the highest Sharpe ratio, {net.max():z.2f}."
    return text
