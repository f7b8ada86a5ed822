"""Allena's Table L: what the sorts on NN-3's forecasts earn in his simulated Model 3."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from premia.core.arrays import Floats
from premia.core.component import register
from premia.core.forecast import Forecast
from premia.core.lowrank import LowRank
from premia.core.services import Progress
from premia.core.strategy import Opportunity
from premia.evaluation.accuracy import by_month
from premia.evaluation.table import Table
from premia.report.page import Section
from premia.strategies.sorting import Legs, Sorts, bottom, top
from premia.strategies.sorts import HL, ConfidentHL, MatchingHL
from premia.studies.network_trials import RECIPES, NetworkTrials


class Rule(Sorts):
    """Legs that hold any `share` of the stocks, where `Sorts` has whole groups."""

    share: float

    def extremes(self, month: Opportunity, smallest: int, by: Floats | None = None) -> Legs:
        u = month.forecast.percentile
        return top(u, self.share), bottom(u, self.share)


# The paper's y = 80 is read as a percentile: its predicted returns need the top fifth of a leg.
RULES = {
    1: Rule(share=0.2, subgroups=5),
    2: Rule(share=0.3, subgroups=5),
    3: Rule(share=0.1, subgroups=2),
}
TRUE, MATCHING, CONFIDENT = "True HL", "Matching HL", "Confident-HL, t-ratio"
# Each portfolio's sort, and the paper's predicted and average returns by rule, in percent.
PORTFOLIOS = {
    TRUE: (HL(), (2.45, 2.16, 2.74), (2.45, 2.16, 2.74)),
    "HL": (HL(), (3.04, 2.60, 3.57), (1.69, 1.45, 1.88)),
    MATCHING: (MatchingHL(), (3.64, 3.45, 3.72), (1.90, 1.84, 1.92)),
    CONFIDENT: (ConfidentHL(), (3.65, 3.47, 3.74), (2.31, 2.23, 2.23)),
    "Confident-HL, 1 / s.e.": (
        ConfidentHL(confidence="inverse_se"),
        (2.72, 2.34, 3.41),
        (2.18, 1.99, 2.18),
    ),
}


@register("table_l")
class TableL(NetworkTrials):
    """Allena's Table L: NN-3 on his simulated markets, with MC dropout and with our defaults."""

    def run(self, seed: int, progress: Progress) -> list[Section]:
        """Each rule's portfolios, beside the paper's."""
        rows = []
        for done, (recipe, results) in enumerate(self.trials(3, seed), 1):
            rows += [row | {"recipe": recipe, "trial": done} for row in earnings(results.forecasts)]
            progress("Table L", done, self.replications * len(RECIPES))
        keys = ["recipe", "Rule", "Portfolio", "trial"]
        means = pd.DataFrame(rows).groupby(keys).mean()

        frame = pd.DataFrame(
            (rule, name, predicted[rule - 1] / 100, average[rule - 1] / 100)
            for rule in RULES
            for name, (_, predicted, average) in PORTFOLIOS.items()
        ).set_axis(["Rule", "Portfolio", "Paper, predicted", "Paper, average"], axis=1)
        gains = []
        for recipe in RECIPES:
            ours = means.xs(recipe).groupby(keys[1:3]).mean().add_prefix(f"{recipe}, ")
            frame = frame.join(ours, on=keys[1:3])
            first_rule = means["average"].xs(recipe).xs(1)
            gain = 100 * np.asarray(first_rule.xs(CONFIDENT) - first_rule.xs(MATCHING), float)
            se = gain.std(ddof=1) / len(gain) ** 0.5
            gains.append(f"{gain.mean():+.2f} (s.e. {se:.2f}) with {recipe}")

        note = (
            f"Monthly returns over {self.replications} replications. The average return is the "
            "portfolio's true premium. Rules 1 to 3 hold 20%, 30% and 10% of the stocks in each "
            "leg, and Confident-HL keeps the most confident 20%, 20% and 50% of those."
        )
        formats = dict.fromkeys(frame.columns[2:], ".2%")
        table = Table("table_l", "Returns of the sorts on NN-3's forecasts", frame, note, formats)
        verdict = (
            "Under rule 1, Confident-HL less the matching HL earns +0.41 points in the paper, "
            f"{' and '.join(gains)}."
        )
        return [Section("Table L", tables=[table], verdict=verdict)]


def earnings(forecasts: pd.DataFrame) -> Iterator[dict[str, Any]]:
    """Each month's predicted and true premium, for every rule and portfolio."""
    for _, (mean, se, truth) in by_month(forecasts, "forecast", "se", "truth"):
        error, nothing = LowRank.from_variances(se**2), np.zeros(len(mean))
        for name, (sort, *_) in PORTFOLIOS.items():
            month = Opportunity(Forecast(truth if name == TRUE else mean, error), nothing)
            for number, rule in RULES.items():
                weights = sort.weights(month, rule)
                returns = {"predicted": weights @ month.forecast.mean, "average": weights @ truth}
                yield {"Rule": number, "Portfolio": name, **returns}
