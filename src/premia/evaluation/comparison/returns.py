"""The runs' portfolios side by side, and the tests between them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd

from premia.core.arrays import Floats
from premia.core.sharpe import sharpe
from premia.evaluation import inference, search
from premia.evaluation.comparison.groups import Group
from premia.evaluation.comparison.trial import Trial
from premia.evaluation.returns import CONFIDENT, EQUAL_SIZE, Returns, label, split_name
from premia.evaluation.table import Format, Table, Unavailable, p_value

MOST_PAIRED = 12  # runs of a group


def stacked(trials: Sequence[Trial], analysis: Callable[[Returns], Table]) -> Table:
    """One run's table, for every run that supports it."""
    tables, reasons = {}, []
    for trial in trials:
        try:
            tables[trial.label] = analysis(trial.returns)
        except Unavailable as reason:
            reasons.append(reason)
    if not tables:
        raise reasons[0]
    first = next(iter(tables.values()))
    frame = pd.concat({name: table.frame for name, table in tables.items()}, names=["Run"])
    note = first.note
    if any(table.note != note for table in tables.values()):
        note += " (That is for the first run; each run uses its own months and factors.)"
    if reasons:
        note += f" Runs that cannot support this table, and are not in it: {len(reasons)}."
    frame = frame.reset_index("Run").reset_index(drop=True)
    formats = {column: how for table in tables.values() for column, how in table.formats.items()}
    return replace(first, name=f"compare_{first.name}", frame=frame, note=note, formats=formats)


def tests_between_runs(groups: Sequence[Group]) -> Table:
    """The main portfolios of like runs, pair by pair and after costs."""
    title = "Differences between runs, after costs"
    max(groups, key=lambda group: len(group.months)).trials[0].returns.require_months(title)
    rows = [row for group in groups for row in _pair_rows(group)]
    if not rows:
        raise Unavailable(title, "no two like runs have main portfolios that differ")
    frame = pd.DataFrame(rows)
    frame["p (Holm)"] = holm(frame["p (Sharpe)"].to_numpy())
    note = (
        "Each run's main portfolio, less the other run's. Means are monthly and Sharpe ratios "
        "yearly. Two-sided p-values are from a paired, studentised circular block bootstrap "
        f"({inference.DRAWS:,} draws); Holm's allows for the Sharpe tests in this table."
    )
    if max(len(group.trials) for group in groups) > MOST_PAIRED:
        note += f" Of a large group only the first {MOST_PAIRED} distinct runs are paired."
    held = pd.unique(frame[["Portfolio", "Its portfolio"]].to_numpy().ravel())
    if len(held) == 1:
        frame = frame.drop(columns=["Portfolio", "Its portfolio"])
        title = f"Differences between runs in {label(held[0])}, after costs"
    formats: dict[str, Format] = {"Portfolio": label, "Its portfolio": label, "Mean gap": ".2%"}
    formats |= {column: p_value for column in frame.columns if column.startswith("p (")}
    return Table("compare_run_tests", title, frame, note, formats)


def confidence_gaps(tests: Table) -> Table:
    """From the stacked `return_tests`: Confident-HL against the HL of equal size, in each run."""
    frame = tests.frame.dropna(subset="p (Sharpe)")
    strategies = frame[["Portfolio", "Against"]].map(lambda name: split_name(name)[0])
    frame = frame[(strategies == [CONFIDENT, EQUAL_SIZE]).all(axis="columns")]
    if frame.empty:
        reason = f"no run can test {CONFIDENT} against {EQUAL_SIZE}"
        raise Unavailable("Confident-HL against the HL of equal size", reason)
    columns = ["Run", "Portfolio", "Mean gap", "p (mean)", "Yearly gain", "Sharpe gap"]
    adjusted = holm(frame["p (Sharpe)"].to_numpy())
    return Table(
        "compare_confidence",
        "Confident-HL less the HL of equal size",
        frame[[*columns, "p (Sharpe)"]].assign(**{"p (Holm)": adjusted}),
        "Before costs. Holm's p-value allows for the number of Sharpe tests in this table.",
        {**tests.formats, "p (Holm)": p_value},
    )


def holm(p: Floats) -> Floats:
    """Holm's step-down p-values, which hold for all the tests at once. NaN is no test."""
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    adjusted = np.full(len(p), np.nan)
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1)).clip(max=1)
    return adjusted


def _pair_rows(group: Group) -> list[dict[str, str | float]]:
    """The first runs, not the best: a pair picked for its gap would not keep the test's size."""
    trials = [trial for trial in group.trials if np.ptp(trial.returns.net[trial.main].to_numpy())]
    if len(trials) < 2 or len(group.months) < inference.FEWEST_MONTHS:
        return []
    net = np.column_stack([trial.returns.net[trial.main] for trial in trials])
    first = search.distinct(net)[0][:MOST_PAIRED]
    trials, net = [trials[position] for position in first], net[:, first]
    means, sharpes = inference.bootstrap_means(net), inference.bootstrap_sharpes(net)
    return [
        {
            "Run": trials[a].label,
            "Portfolio": trials[a].main,
            "Against": trials[b].label,
            "Its portfolio": trials[b].main,
            "Mean gap": (net[:, a] - net[:, b]).mean(),
            "p (mean)": means.p_value(a, b),
            "Sharpe gap": sharpe(net[:, a]) - sharpe(net[:, b]),
            "p (Sharpe)": sharpes.p_value(a, b),
        }
        for a, b in combinations(range(len(trials)), 2)
    ]
