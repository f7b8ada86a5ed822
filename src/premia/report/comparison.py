"""One report over several runs."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial

import pandas as pd

from premia.evaluation import comparison, pairs, portfolios, search
from premia.evaluation.comparison import Trial, stacked
from premia.evaluation.inference import FEWEST_MONTHS, LEVEL
from premia.evaluation.returns import label
from premia.evaluation.table import Table, Unavailable
from premia.report.covariance import covariance_comparison
from premia.report.figure import Figure, Panels
from premia.report.page import Part, Section, gather, tidy
from premia.report.sections.portfolios import draw_wealth

MOST_LINES = 6


def comparison_sections(
    trials: Sequence[Trial], runs: Table, earlier_trials: int = 0
) -> list[Section]:
    """`runs` lists every folder found, with those that gave no trial. The ranking comes first."""
    trials = comparison.on_common_months(trials)
    months = trials[0].scored.index
    ranking = comparison.ranking(trials, earlier_trials)
    tests = cache(partial(stacked, trials, pairs.return_tests))
    opening = gather(
        "What survives the search?",
        lambda: (
            f"Runs compared: {len(trials)} of the {len(runs.frame)} found, on the {len(months)} "
            f"test months that they share ({comparison.span(months)})."
        ),
        lambda: ranking,
        lambda: _require_search(ranking),
        lambda: _best_figure(trials, ranking),
    )
    sections = [
        replace(opening, verdict=_verdict(ranking.frame)),
        Section("Runs", tables=[runs]),
        gather("Did confidence help?", lambda: _confidence(comparison.confidence_gaps(tests()))),
        gather(
            "Forecasts",
            lambda: comparison.accuracy_table(trials),
            lambda: comparison.diebold_mariano_table(trials),
        ),
        gather(
            "Portfolios",
            lambda: stacked(trials, portfolios.performance_table),
            lambda: stacked(trials, portfolios.alpha_table),
            lambda: stacked(trials, portfolios.downside_table),
            lambda: stacked(trials, portfolios.subperiod_table),
        ),
        gather("Are the gaps significant?", tests, lambda: stacked(trials, pairs.alpha_tests)),
        covariance_comparison({trial.label: trial.record for trial in trials}),
    ]
    return tidy(sections)


def _require_search(ranking: Table) -> list[Part]:
    if "Deflated Sharpe" in ranking.frame:
        return []
    reason = f"they need {FEWEST_MONTHS} shared months and a portfolio that traded"
    raise Unavailable("The deflated Sharpe ratio and the model confidence set", reason)


def _verdict(frame: pd.DataFrame) -> str:
    if frame["Net Sharpe"].isna().all():
        return "No portfolio has a Sharpe ratio over the shared months."
    best = frame.iloc[0]
    found = (
        f"The best net Sharpe ratio is {best['Net Sharpe']:z.2f}: "
        f"{label(best['Portfolio'])} with {best['Run']}."
    )
    if "Deflated Sharpe" not in frame:
        return f"{found} There are too few months to tell that from luck."
    deflated = best["Deflated Sharpe"]
    outcome = "survives" if deflated >= 1 - LEVEL else "does not survive"
    return f"{found} It {outcome} the search: its deflated Sharpe ratio is {deflated:.3f}."


def _best_figure(trials: Sequence[Trial], ranking: Table) -> Figure:
    title = "The best portfolios after costs"
    order = ranking.frame["Net Sharpe"].dropna().index
    if order.empty:
        raise Unavailable(title, "none has a Sharpe ratio")
    net = comparison.net_returns(trials)
    best = order[search.distinct(net.to_numpy()[:, order])[0][:MOST_LINES]]
    names = ranking.frame["Portfolio"].map(label) + ": " + ranking.frame["Run"]
    lines = {names[column]: (style, net.iloc[:, column]) for style, column in enumerate(best)}

    def draw(panels: Panels) -> None:
        draw_wealth(panels[0], lines, bold=next(iter(lines)))
        panels[0].set_title("Log wealth")

    note = "Chosen with hindsight, so these lines flatter."
    return Figure("compare_cumulative", title, draw, note, height=2.8)


def _confidence(gaps: Table) -> list[Part]:
    ahead, significant = gaps.frame["Sharpe gap"] > 0, gaps.frame["p (Holm)"] < LEVEL
    text = (
        f"Confident-HL had a higher Sharpe ratio than the HL of equal size in {ahead.sum()} of "
        f"{len(ahead)} comparisons. Allowing for their number, it was significantly better in "
        f"{(ahead & significant).sum()} and significantly worse in {(~ahead & significant).sum()}."
    )
    return [text, gaps]
