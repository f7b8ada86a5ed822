"""One report over several runs."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial

from premia.evaluation import alphas, pairs, portfolios
from premia.evaluation.comparison import design, forecasts
from premia.evaluation.comparison.groups import by_sample, groups_table, like_with_like
from premia.evaluation.comparison.ranking import Ranking, ranking_table, rankings
from premia.evaluation.comparison.returns import confidence_gaps, stacked, tests_between_runs
from premia.evaluation.comparison.settings import differences_table
from premia.evaluation.comparison.trial import MOST_IN_DETAIL, Trial
from premia.evaluation.inference import FEWEST_MONTHS
from premia.evaluation.table import Table, Unavailable
from premia.report.comparison import covariance, figures, words
from premia.report.comparison.words import MOST_SHOWN, Scope
from premia.report.page import Part, Section, gather, tidy

Analysis = Callable[[], Part | Sequence[Part]]


def comparison_sections(
    trials: Sequence[Trial], runs: Table, earlier_trials: int = 0, detailed: bool = True
) -> list[Section]:
    """`runs` lists every run found, with those that gave no trial. The ranking comes first.

    Unless `detailed`, the tables that repeat each run's own page are left out.
    """
    groups = like_with_like(trials)
    samples = by_sample(groups)
    cut = {trial.label: trial for group in groups for trial in group.trials}
    trials = [cut[trial.label] for trial in trials]
    if len(groups) > 1:
        number = {trial.label: str(group.number) for group in groups for trial in group.trials}
        frame = runs.frame.copy()
        frame.insert(1, "Group", frame["Run"].map(number))
        runs = replace(runs, frame=frame)
    sections = [
        _opening(rankings(groups, earlier_trials), len(runs.frame)),
        gather("Runs", lambda: runs, lambda: differences_table(trials)),
        gather(
            "Forecasts",
            lambda: forecasts.accuracy_table(samples),
            lambda: forecasts.size_table(samples),
            *_for_each(samples, _diebold_mariano),
        ),
        gather("Predictors", *_for_each(samples, figures.importance)),
        gather("Do the runs differ?", lambda: tests_between_runs(groups)),
        gather("Design choices", lambda: _design(trials)),
        *(_own_tables(trials, samples) if detailed else [_too_many()]),
        gather("Mean and covariance", *_for_each(samples, covariance.across_runs)),
    ]
    return tidy(sections)


def _opening(ranked: Sequence[Ranking], found: int) -> Section:
    groups = [ranking.group for ranking in ranked]
    section = gather(
        "What survives the search?",
        lambda: words.overview(ranked, found),
        lambda: [groups_table(groups)] if len(groups) > 1 else [],
        lambda: ranking_table(ranked),
        lambda: _require_search(ranked),
        *(
            partial(figures.best_portfolios, ranking, Scope("group", number, len(ranked)))
            for number, ranking in enumerate(ranked[:MOST_SHOWN], 1)
        ),
    )
    return replace(section, verdict=words.verdict(ranked))


def _require_search(ranked: Sequence[Ranking]) -> list[Part]:
    if any(ranking.search for ranking in ranked):
        return []
    reason = f"they need {FEWEST_MONTHS} shared months and a portfolio that traded"
    raise Unavailable("The deflated Sharpe ratio and the model confidence set", reason)


def _for_each(
    samples: forecasts.Samples,
    analysis: Callable[[Sequence[Trial], Scope], Part | Sequence[Part]],
) -> list[Analysis]:
    """For the first few samples. A run alone in its sample has nothing to be set beside."""
    several = {number: own for number, own in samples.items() if len(own) > 1} or {1: samples[1]}
    return [
        partial(analysis, own, Scope("sample", number, len(samples)))
        for number, own in list(several.items())[:MOST_SHOWN]
    ]


def _diebold_mariano(trials: Sequence[Trial], scope: Scope) -> Table:
    return scope.of(forecasts.diebold_mariano_matrix(trials))


def _design(trials: Sequence[Trial]) -> list[Part]:
    sweep = design.Specifications.of(trials)
    spread, choices = design.spread_table(sweep), design.choices_table(sweep)
    curve = design.curve_table(sweep)
    text = words.design_finding(sweep.portfolio, spread.frame, choices.frame)
    return [text, figures.specification_curve(sweep, curve, choices), curve, spread, choices]


def _own_tables(trials: Sequence[Trial], samples: forecasts.Samples) -> list[Section]:
    """A single run's tables, stacked: Allena's layout, with one block for each model."""
    tests = cache(partial(stacked, trials, pairs.return_tests))

    def confidence() -> list[Part]:
        gaps = confidence_gaps(tests())
        return [words.confidence_finding(gaps.frame), gaps]

    def subperiods(own: Sequence[Trial], scope: Scope) -> Table:  # each sample has its own
        return scope.of(stacked(own, portfolios.subperiod_table))

    tables = (portfolios.performance_table, alphas.alpha_table, portfolios.downside_table)
    return [
        gather(
            "Did confidence help?",
            confidence,
            *_for_each(samples, figures.sorts_across_models),
            *_for_each(samples, figures.accuracy_across_models),
        ),
        gather(
            "Portfolios",
            *(partial(stacked, trials, table) for table in tables),
            *_for_each(samples, subperiods),
        ),
        gather("Gaps within each run", tests, lambda: stacked(trials, pairs.alpha_tests)),
    ]


def _too_many() -> Section:
    reason = f"there are more than {MOST_IN_DETAIL} runs (ask for them with --each)"
    return Section("", omitted=[str(Unavailable("Each run's own tables and tests", reason))])
