"""Which runs are alike. Only those are ranked or tested against each other.

A *sample* is the runs that forecast the same returns. A *group* is those of a sample that also
traded on the same terms: at the same costs, as late, and with the same fate for a vanished asset.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from premia.core.labels import flattened, short_name
from premia.evaluation.comparison.trial import Trial, span
from premia.evaluation.table import Table

TERMS = ("costs.", "trading.lag", "trading.vanished_return")


@dataclass(frozen=True, eq=False)
class Group:
    """Like runs, cut to the test months that all the runs of their sample share."""

    number: int
    sample: int
    trials: list[Trial]

    @property
    def months(self) -> pd.Index:
        """The test months."""
        return self.trials[0].months

    @property
    def simulated(self) -> bool:
        """Whether its data is."""
        return self.trials[0].record.simulated

    @property
    def terms(self) -> str:
        """Such as `trading.cost=0.005`."""
        return short_name({key: str(value) for key, value in _terms(self.trials[0]).items()})

    @property
    def data(self) -> str:
        """Its data in a few words."""
        record, assets = self.trials[0].record, self.trials[0].scored["known"].mean()
        name = record.data.label or record.choices["data"]
        stamp = " (simulated)" if self.simulated and "simulated" not in name.lower() else ""
        return f"{name}{stamp}, {assets:,.0f} assets a month"


def like_with_like(trials: Sequence[Trial]) -> list[Group]:
    """The runs in groups: first those on real data, those that paid costs, and the larger."""
    found = []
    for sample in _samples(trials):
        by_terms: dict[str, list[Trial]] = {}
        for trial in sample:
            by_terms.setdefault(repr(sorted(_terms(trial).items())), []).append(trial)
        found += [(id(sample[0]), like) for like in by_terms.values()]
    found.sort(key=lambda item: _order(item[1]))
    samples = list(dict.fromkeys(sample for sample, _ in found))
    return [
        Group(number, 1 + samples.index(sample), like)
        for number, (sample, like) in enumerate(found, 1)
    ]


def by_sample(groups: Sequence[Group]) -> dict[int, list[Trial]]:
    """Each sample's runs, whatever their terms: costs do not touch a forecast."""
    samples: dict[int, list[Trial]] = {}
    for group in groups:
        samples.setdefault(group.sample, []).extend(group.trials)
    return samples


def groups_table(groups: Sequence[Group]) -> Table:
    """What each group's runs have in common."""
    rows = [
        (str(g.number), str(g.sample), g.data, span(g.months), g.terms, len(g.trials))
        for g in groups
    ]
    return Table(
        "compare_groups",
        "Groups of like runs",
        pd.DataFrame(rows, columns=["Group", "Sample", "Data", "Test months", "Terms", "Runs"]),
        "The runs of a sample forecast the same returns. Those of a group also traded on the same "
        "terms. Portfolios are ranked only within a group, and forecasts within a sample.",
    )


def _order(like: Sequence[Trial]) -> tuple[bool, bool, int, float]:
    record, returns = like[0].record, like[0].returns
    paid = float((returns.gross - returns.net).to_numpy().mean())
    return record.simulated, not paid, -len(like), -paid


def _terms(trial: Trial) -> dict[str, Any]:
    """A term that is absent, as in an older run, is the same as zero or flat costs."""
    settings = flattened(trial.record.config)
    own = {key: value for key, value in settings.items() if key.startswith(TERMS) and value}
    own.pop("costs.capacity", None)  # which only adds a table
    if own.get("costs.name", "flat") == "flat":
        own = {"trading.cost": trial.record.cost} | own
        own.pop("costs.name", None)
    return {key.removesuffix(".name"): value for key, value in own.items()}


def _samples(trials: Sequence[Trial]) -> list[list[Trial]]:
    samples: list[list[Trial]] = []
    months: list[pd.Index] = []
    for trial in trials:
        for position, sample in enumerate(samples):
            shared = months[position].intersection(trial.months)
            if _same_outcomes(sample[0], trial, shared):
                sample.append(trial)
                months[position] = shared
                break
        else:
            samples.append([trial])
            months.append(trial.months)
    return [
        [trial.during(shared) for trial in sample]
        for sample, shared in zip(samples, months, strict=True)
    ]


def _same_outcomes(first: Trial, second: Trial, months: pd.Index) -> bool:
    """Judged on the returns themselves: a file can change, and one file can have two paths."""
    if months.empty or first.record.simulated != second.record.simulated:
        return False
    return all(
        np.allclose(first.scored[column][months], second.scored[column][months], 1e-6, 0)
        for column in ("squared_return", "known")
    )
