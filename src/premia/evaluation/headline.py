"""What a run found, as the page, the terminal and Python all open with it."""

import textwrap
from dataclasses import dataclass
from html import escape
from typing import Self

import pandas as pd

from premia.core.record import Record
from premia.evaluation.metrics import headline
from premia.evaluation.returns import (
    CONFIDENT,
    EQUAL_SIZE,
    Returns,
    is_sort,
    label,
    main_portfolio,
    mostly_idle,
)
from premia.evaluation.signal import SignalTest
from premia.evaluation.table import Table
from premia.evaluation.trading import dollars
from premia.evaluation.verdicts import confidence_verdict, portfolio_verdict

CONFIDENCE_QUESTION = "Did confidence help?"
_MOST_PREDICTORS = 100
_LINE = 100


@dataclass(frozen=True)
class Headline:
    """The run's own question and its answer, with what a reader needs to weigh it."""

    question: str
    verdict: str
    """It opens with any portfolio that held nothing in most months."""
    details: tuple[str, ...]
    """Paragraphs: the net result, unless it is the verdict; months and costs; predictors."""
    table: Table
    notes: tuple[str, ...]
    """On the data and on the run. They may name single assets."""

    @classmethod
    def of(cls, record: Record, returns: Returns | None = None) -> Self:
        """The main portfolio leads, unless the run tested a signal, or only compared sorts.

        `returns` spares building `Returns.of(record)` again.
        """
        returns, main = returns or Returns.of(record), main_portfolio(record)
        after_costs = portfolio_verdict(record, returns, main)
        details = [f"{_sample(returns)} {_costs(record)}".strip(), _predictors(record)]
        if signal := SignalTest.of(record):
            question, verdict = signal.question, signal.verdict()
            details.insert(0, after_costs)
        elif is_sort(main) and {f"{CONFIDENT}_ew", f"{EQUAL_SIZE}_ew"} <= set(returns.names):
            question, verdict = CONFIDENCE_QUESTION, confidence_verdict(record, returns)
            details.insert(0, after_costs)
        else:
            question, verdict = f"How did {label(main)} do after costs?", after_costs
        return cls(
            question,
            _idle(record) + verdict,
            tuple(filter(None, details)),
            headline(record),
            (*record.data.notes, *record.notes),
        )

    def text(self) -> str:
        """As plain text."""
        grid = pd.DataFrame(self.table.rows(), columns=self.table.header).to_string(index=False)
        answer, *rest = (textwrap.fill(paragraph, _LINE) for paragraph in self._paragraphs())
        return "\n\n".join([f"{self.question}\n{answer}", f"{self.table.title}\n{grid}", *rest])

    def html(self) -> str:
        """For a notebook."""
        grid = pd.DataFrame(self.table.rows(), columns=self.table.header).to_html(index=False)
        answer, *rest = (f"<p>{escape(paragraph)}</p>" for paragraph in self._paragraphs())
        question, title = (f"<h4>{escape(t)}</h4>" for t in (self.question, self.table.title))
        return "".join([question, answer, title, grid, *rest])

    def _paragraphs(self) -> list[str]:
        notes = (f"Note: {note}" for note in self.notes)
        return [self.verdict, self.table.note, *self.details, *notes]


def _idle(record: Record) -> str:
    shares = mostly_idle(record)
    if shares.empty:
        return ""
    low, high = f"{shares.min():.0%}", f"{shares.max():.0%}"
    span = low if low == high else f"{low} to {high}"
    every = len(shares) == record.returns["portfolio"].nunique() > 1
    who = "Every portfolio" if every else ", ".join(map(label, shares.index))
    return f"{who} held nothing in {span} of the test months, which count as returns of zero. "


def _sample(returns: Returns) -> str:
    months = returns.gross.index
    if months.empty:
        return ""
    return f"Test months: {len(months)}, from {months[0]:%B %Y} to {months[-1]:%B %Y}."


def _costs(record: Record) -> str:
    kind = record.choices.get("costs", "flat")
    if kind == "flat":
        return (
            f"Trading costs {1e4 * record.cost / 2:g} basis points a dollar traded "
            f"({record.cost:.2%} a unit of turnover)."
        )
    size = record.config.get("costs", {}).get("aum")
    fund = f", for a fund of {dollars(size)}" if size else ""
    return f"Each asset has its own trading costs (costs={kind}){fund}."


def _predictors(record: Record) -> str:
    # A folder of format 1 names only the characteristics.
    kind = "Predictors" if record.predictors else "Characteristics"
    names = list(record.predictors or record.data.missing)
    rest = len(names) - _MOST_PREDICTORS
    listed = ", ".join(names[:_MOST_PREDICTORS]) + (f" and {rest:,} more" if rest > 0 else "")
    return f"{kind} ({len(names):,}): {listed}." if names else ""
