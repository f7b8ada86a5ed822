"""What a comparison finds, in sentences."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np
import pandas as pd

from premia.core.sharpe import sharpe
from premia.evaluation.comparison.ranking import Ranking, hurdle_note
from premia.evaluation.comparison.trial import span
from premia.evaluation.inference import LEVEL
from premia.evaluation.returns import EQUAL_WEIGHT, label, mostly_idle
from premia.evaluation.table import Table
from premia.evaluation.verdicts import p_text
from premia.report.figure import Figure

MOST_SHOWN = 4  # groups or samples that get sentences, figures and matrices of their own

Shown = TypeVar("Shown", Table, Figure)


@dataclass(frozen=True)
class Scope:
    """The group or sample that a table or figure is about."""

    kind: str
    number: int
    among: int

    def of(self, part: Shown) -> Shown:
        """The part, with this in its title and its files' names if there are several."""
        if self.among == 1:
            return part
        name = part.name if self.number == 1 else f"{part.name}_{self.number}"
        return replace(part, name=name, title=f"{part.title}: {self.kind} {self.number}")


def verdict(ranked: Sequence[Ranking]) -> str:
    """The winner, and what it can be told from. Unlike groups have no common winner."""
    if len(ranked) == 1:
        return _winner(ranked[0])
    groups = [ranking.group for ranking in ranked]
    samples = {group.sample for group in groups}
    differ = {"data or months": len(samples) > 1, "costs or timing": len(groups) > len(samples)}
    how = ", and in their ".join(what for what, differs in differ.items() if differs)
    text = f"No run is best overall: they differ in their {how}, and form {len(groups)} groups."
    if len(groups[0].trials) > 1:
        text += f" {_heading(ranked, 0)} {_winner(ranked[0])}"
    return text


def overview(ranked: Sequence[Ranking], found: int) -> list[str]:
    """Paragraphs: the runs and their months, each further group's winner, and the search."""
    groups = [ranking.group for ranking in ranked]
    compared = f"Runs compared: {sum(len(group.trials) for group in groups)} of the {found} found"
    if len(groups) == 1:
        (group,) = groups
        months = f"the {len(group.months)} test months that they share ({span(group.months)})"
        facts = f"Data: {group.data}. Terms: {group.terms}."
        return [f"{compared}, on {months}. {facts}", hurdle_note(ranked[0])]
    paragraphs = [f"{compared}, each on the test months that its sample shares."]
    if len({group.simulated for group in groups}) > 1:
        paragraphs[0] += " Those marked as simulated are no evidence about real markets."
    for position, ranking in enumerate(ranked[:MOST_SHOWN]):
        if position == 0 and len(ranking.group.trials) > 1:  # its winner is in the verdict
            paragraphs.append(f"Group 1. {hurdle_note(ranking)}" if ranking.search else "")
        else:
            paragraphs.append(f"{_heading(ranked, position)} {_winner(ranking)}")
    if len(ranked) > MOST_SHOWN:
        paragraphs.append(f"Groups after the first {MOST_SHOWN} are in the tables only.")
    return paragraphs


def design_finding(portfolio: str, spread: pd.DataFrame, choices: pd.DataFrame) -> str:
    """From the frames of `spread_table` and `choices_table`."""
    own, first = spread[spread["Portfolio"] == portfolio].iloc[0], choices.iloc[0]
    if np.isnan(first["Share of variance"]):
        return f"None of the choices changes the net Sharpe ratio of {label(portfolio)}."
    text = (
        f"Across {own['Runs']} specifications, the net Sharpe ratio of {label(portfolio)} runs "
        f"from {own['Lowest']:z.2f} to {own['Highest']:z.2f}, with a median of "
        f"{own['Median']:z.2f}. The design choices spread it by {own['Design spread']:.2f}, beside "
        f"a sampling error of {own['Sampling error']:.2f}."
    )
    if len(choices) == 1:
        return f"{text} The one choice varied is {first['Choice']}."
    if round(first["Share of variance"], 2) == 0:
        return f"{text} No choice matters by itself in these runs."
    return (
        f"{text} The choice that matters most is {first['Choice']}: it explains "
        f"{first['Share of variance']:.0%} of the variance."
    )


def confidence_finding(gaps: pd.DataFrame) -> str:
    """From the frame of `confidence_gaps`."""
    ahead, significant = gaps["Sharpe gap"] > 0, gaps["p (Holm)"] < LEVEL
    return (
        f"Confident-HL had a higher Sharpe ratio than the HL of equal size in {ahead.sum()} of "
        f"{len(ahead)} comparisons. Allowing for their number, it was significantly better in "
        f"{(ahead & significant).sum()} and significantly worse in {(~ahead & significant).sum()}."
    )


def _heading(ranked: Sequence[Ranking], position: int) -> str:
    group, everyone = ranked[position].group, [ranking.group for ranking in ranked]
    facts = [group.data] if len({other.sample for other in everyone}) > 1 else []
    if len({other.terms for other in everyone}) > 1:
        facts.append(group.terms)
    return f"Group {group.number} ({'; '.join(facts)}):"


def _winner(ranking: Ranking) -> str:
    if ranking.frame["Net Sharpe"].isna().all():
        return "No portfolio has a Sharpe ratio over the shared months."
    best, search = ranking.frame.iloc[0], ranking.search
    by = ", which uses no forecast" if best["Portfolio"] == EQUAL_WEIGHT else f" with {best['Run']}"
    text = (
        f"The best net Sharpe ratio is {best['Net Sharpe']:z.2f}: {label(best['Portfolio'])}{by}."
    )
    record = next(trial.record for trial in ranking.group.trials if trial.label == best["Run"])
    if idle := mostly_idle(record).get(best["Portfolio"]):
        text += f" It held nothing in {idle:.0%} of its months."
    if search is None:
        return f"{text} There are too few months to tell that from luck."
    if search.rivals:
        some = "any" if search.rivals == search.others else f"{search.rivals:,}"
        rest = f"{some} of the {search.others:,} others" if search.others > 1 else "the other"
        text += f" It cannot be told from {rest}."
    elif search.others:
        text += " It stands apart from every other portfolio."
    deflated = best["Deflated Sharpe"]
    survives = deflated >= 1 - LEVEL
    outcome = (
        "survives the search, as more than luck" if survives else "does not survive the search"
    )
    return (
        f"{text}{_against_market(ranking, search.market_p)} It {outcome}: its deflated "
        f"Sharpe ratio is {deflated:.3f}."
    )


def _against_market(ranking: Ranking, p: float) -> str:
    if np.isnan(p):
        return ""
    market = sharpe(ranking.market.to_numpy())
    name = f"1/N, at {market:z.2f}"
    if ranking.market.name != EQUAL_WEIGHT:
        name += " before costs"
    if market >= ranking.frame["Net Sharpe"].iloc[0]:
        return f" It does not beat {name}."
    return f" It {'beats' if p < LEVEL else 'cannot be told from'} {name} ({p_text(p)})."
