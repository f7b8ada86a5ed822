"""Like runs' portfolios from best to worst, with the search among them allowed for."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from premia.core.arrays import Floats
from premia.core.sharpe import ANNUAL, sharpe
from premia.evaluation import search
from premia.evaluation.comparison.groups import Group
from premia.evaluation.comparison.trial import Trial
from premia.evaluation.inference import FEWEST_MONTHS, newey_west_t
from premia.evaluation.returns import EQUAL_WEIGHT, label
from premia.evaluation.table import Format, Table, p_value

MCS_LEVEL = 0.1
FORMATS: dict[str, Format] = {
    "Portfolio": label,
    "Mean": ".2%",
    "Deflated Sharpe": ".3f",
    "p (MCS)": p_value,
}


@dataclass(frozen=True, eq=False)
class Search:
    """What the search over a group's portfolios leaves of the best."""

    trials: int
    hurdle: float
    """The best yearly Sharpe ratio to expect of worthless trials that differ as widely."""
    rivals: int
    """The other distinct portfolios that cannot be told from the best."""
    others: int
    """All the other distinct portfolios."""
    market_p: float
    """Of the claim that none has a higher Sharpe ratio than 1/N. NaN if the best is 1/N."""


@dataclass(frozen=True, eq=False)
class Ranking:
    """One group's portfolios."""

    group: Group
    frame: pd.DataFrame
    """Best first. Its index is the portfolio's column in `net`."""
    net: pd.DataFrame
    """Months down, and (run, portfolio) across."""
    market: pd.Series
    """1/N's returns."""
    search: Search | None
    """None with too few months, or no portfolio that traded."""

    @classmethod
    def of(cls, group: Group, unseen: int = 0) -> Self:
        """`unseen` counts the portfolios that were tried and are not in this group."""
        series = {trial.label: trial.returns.net for trial in group.trials}
        net = pd.concat(series, axis="columns", sort=False)
        market = _market(group)
        frame = pd.DataFrame([row for trial in group.trials for row in _rows(trial)])
        traded = np.flatnonzero(np.ptp(net.to_numpy(), axis=0) > 0)
        outcome = None
        if len(net) >= FEWEST_MONTHS and len(traded):
            columns, outcome = _searched(net.to_numpy()[:, traded], market.to_numpy(), unseen)
            frame = frame.join(pd.DataFrame(columns, traded))
        frame = frame.sort_values("Net Sharpe", ascending=False, kind="stable")
        return cls(group, frame, net, market, outcome)


def rankings(groups: Sequence[Group], earlier_trials: int = 0) -> list[Ranking]:
    """A ranking for each group. What the other groups tried is part of each one's search."""
    tried = [_portfolios_tried(group) for group in groups]
    found = []
    for group, own in zip(groups, tried, strict=True):
        kindred = (t for g, t in zip(groups, tried, strict=True) if g.simulated == group.simulated)
        found.append(Ranking.of(group, earlier_trials + len(set().union(*kindred) - own)))
    return found


def ranking_table(ranked: Sequence[Ranking]) -> Table:
    """All the rankings in one table, group after group."""
    frame = pd.concat([ranking.frame for ranking in ranked], ignore_index=True)
    note = "Means and turnover are monthly, Sharpe ratios yearly; t is Newey-West."
    if "Deflated Sharpe" in frame:
        note += (
            " The deflated Sharpe ratio is the confidence that the true net ratio is above the "
            "best that worthless trials would show; ask for 0.95. The 90% model confidence set "
            f"(MCS), which cannot be told from the best, has p of {MCS_LEVEL} or more."
        )
    title = "Every run's portfolios, best first"
    if len(ranked) == 1:
        return Table("compare_runs", title, frame, note, FORMATS)
    frame.insert(1, "Group", [str(r.group.number) for r in ranked for _ in r.frame.index])
    note += " Do not compare rows of different groups, whose data or costs differ."
    return Table("compare_runs", f"{title} within each group", frame, note, FORMATS)


def hurdle_note(ranking: Ranking) -> str:
    """The size of a group's search, and what it would find by chance."""
    if ranking.search is None:
        return ""
    trials = ranking.search.trials
    chance = ANNUAL * search.expected_best(1 / len(ranking.net), trials)
    return (
        f"Trials: {trials:,}, one for each distinct series of returns that was tried. "
        "Worthless trials that differed as widely would have a best net Sharpe ratio of "
        f"{ranking.search.hurdle:.2f} (by sampling error alone, {chance:.2f})."
    )


def _rows(trial: Trial) -> list[dict[str, str | float]]:
    returns = trial.returns
    columns = (frame.to_numpy().T for frame in (returns.gross, returns.turnover, returns.net))
    return [
        {
            "Run": trial.label,
            "Portfolio": name,
            "Mean": gross.mean(),
            "t": newey_west_t(gross),
            "Sharpe": sharpe(gross),
            "Turnover": turnover.mean(),
            "Net Sharpe": sharpe(net),
        }
        for name, gross, turnover, net in zip(returns.names, *columns, strict=True)
    ]


def _market(group: Group) -> pd.Series:
    """1/N after costs where a run held it, and otherwise before them."""
    for trial in group.trials:
        if EQUAL_WEIGHT in trial.returns.names:
            return trial.returns.net[EQUAL_WEIGHT]
    return group.trials[0].market.loc[group.months]


def _searched(net: Floats, market: Floats, unseen: int) -> tuple[dict[str, Floats], Search]:
    first, kinds = search.distinct(net)
    trials = len(first) + unseen
    deflated, hurdle = search.deflated_sharpes(net[:, first], trials)
    losses = search.sharpe_losses(net[:, first])
    within = search.confidence_set(losses)
    best, market_p = losses.mean(0).argmin(), np.nan
    if np.ptp(market) and not np.allclose(net[:, first[best]], market):
        market_p = search.reality_check(search.sharpe_losses(market[:, None])[:, 0], losses)
    rivals = int(np.delete(within >= MCS_LEVEL, best).sum())
    columns = {"Deflated Sharpe": deflated[kinds], "p (MCS)": within[kinds]}
    return columns, Search(trials, ANNUAL * hurdle, rivals, len(first) - 1, market_p)


def _portfolios_tried(group: Group) -> set[bytes]:
    """Before costs, as the same holdings at another cost are no new trial."""
    gross = np.hstack([trial.returns.gross.to_numpy() for trial in group.trials])
    return {(series.round(9) + 0.0).tobytes() for series in gross.T if series.any()}
