"""What the page opens with, and the section on whether confidence helped."""

from dataclasses import replace

from premia.core.record import Record
from premia.core.sharpe import sharpe
from premia.evaluation import confident_sorts
from premia.evaluation.headline import CONFIDENCE_QUESTION, Headline
from premia.evaluation.inference import LEVEL
from premia.evaluation.returns import CONFIDENT, EQUAL_SIZE, Returns, label, main_portfolio
from premia.evaluation.table import Unavailable
from premia.evaluation.verdicts import confidence_verdict, p_text
from premia.report.page import Section, gather
from premia.report.sections.portfolios import cumulative_figure

# What a folder of format 1 did not store.
_EARLIER_FORMAT_LACKS = (
    "R-squared against the historical mean",
    "characteristics in raw units",
    "costs by kind",
    "the capacity curve",
    "decay with delay",
    "attribution of risk and return",
    "the latest trades",
    "the coefficients and other drivers of the forecasts",
)


def opening_section(record: Record, returns: Returns) -> Section:
    """The run's `Headline`, with the cumulative returns."""
    headline = Headline.of(record, returns)
    main = main_portfolio(record)
    bold = f"{CONFIDENT}_ew" if headline.question == CONFIDENCE_QUESTION else main
    section = gather(
        headline.question,
        lambda: [*headline.details, _what_it_lacks(record)],
        lambda: cumulative_figure(returns, bold),
        lambda: headline.table,
    )
    return replace(section, verdict=headline.verdict, notes=headline.notes)


def confident_sorts_section(
    record: Record, returns: Returns, gaps: Section, leads: bool
) -> Section:
    """Confident-HL beside its rivals. If the verdict on it `leads` the page, it is not repeated.

    `gaps` is the section that holds the table of `pairs.return_tests`.
    """
    title = "Confident sorts" if leads else CONFIDENCE_QUESTION
    if f"{CONFIDENT}_ew" not in returns.names:
        reason = Unavailable("Whether confidence helps", f"the run did not trade {CONFIDENT}")
        return Section(title, omitted=[str(reason)])
    return gather(
        title,
        lambda: [] if leads else confidence_verdict(record, returns),
        lambda: _details(returns, gaps),
        lambda: confident_sorts.equal_size_table(record, returns),
        lambda: confident_sorts.ivol_table(record, returns),
    )


def _what_it_lacks(record: Record) -> str:
    # Every later run stores the `market` table.
    if "market" in record.diagnostics:
        return ""
    return (
        "This page was rebuilt from a run folder of format 1, which lacks "
        f"{'; '.join(_EARLIER_FORMAT_LACKS)}. Run it again to get them."
    )


def _details(returns: Returns, gaps: Section) -> list[str]:
    """The figures behind the verdict."""
    tests = [
        row
        for table in gaps.tables
        if table.name == "return_tests"
        for row in table.frame.dropna(subset="p (Sharpe)").to_dict("records")
        if row["Portfolio"] in (f"{CONFIDENT}_ew", f"{CONFIDENT}_vw")
        and row["Against"] in (f"{EQUAL_SIZE}_ew", f"{EQUAL_SIZE}_vw", "hl_ew")
    ]
    if not tests:
        return []
    text = [
        "Confident-HL trades the most confident forecasts in the extreme forecast groups. The HL "
        f"of equal size ({EQUAL_SIZE}) holds as many assets, chosen by forecast alone. The verdict "
        f"is a two-sided {LEVEL:.0%} test of equal Sharpe ratios before costs."
    ]
    for test in tests:
        pair = [test["Portfolio"], test["Against"]]
        gross, net = returns.gross[pair].to_numpy().T, returns.net[pair].to_numpy().T
        text.append(
            f"{label(pair[0])} against {label(pair[1])}: a Sharpe ratio of {sharpe(gross[0]):z.2f} "
            f"against {sharpe(gross[1]):z.2f} ({p_text(test['p (Sharpe)'])}), and after costs "
            f"{sharpe(net[0]):z.2f} against {sharpe(net[1]):z.2f} ({p_text(test['p (net)'])})."
        )
    if idle := (~returns.invested[f"{CONFIDENT}_ew"]).sum():
        text.append(
            f"Confident-HL held no position in {idle} of the {len(returns.gross)} test months. "
            "Those months count, with a return of zero."
        )
    return text
