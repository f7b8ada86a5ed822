"""Allena's Table K: what each sort earns when forecasts are unbiased but unevenly precise."""

from importlib.resources import files

import numpy as np
import pandas as pd
from pydantic import Field

from premia.core.arrays import Floats
from premia.core.component import register
from premia.core.forecast import Forecast
from premia.core.lowrank import LowRank
from premia.core.services import Progress
from premia.core.strategy import Opportunity
from premia.evaluation.table import Table
from premia.report.page import Section
from premia.strategies.sorting import Sorts
from premia.strategies.sorts import HL, ConfidentHL, LowConfidentHL, OnePercentHL
from premia.studies.base import Simulation

STOCKS_OF_A_KIND = 50  # high or low premium, precisely or imprecisely forecast


@register("table_k")
class TableK(Simulation):
    """Allena's Table K, through the product's own sorts."""

    draws: int = Field(default=10_000, ge=2)
    """How many cross-sections are simulated."""

    def run(self, seed: int, progress: Progress) -> list[Section]:
        """Every cell, beside the paper's."""
        with (files("premia.studies") / "table_k.csv").open() as stream:
            paper = pd.read_csv(stream)  # the paper's figures, in percent
        rng, rows = np.random.default_rng(seed), []
        for done, case in enumerate(paper.to_dict("records"), 1):
            earned = self._returns(case["premium"] / 100, case["precise"], case["imprecise"], rng)
            rows += [
                {
                    "Premium": case["premium"] / 100,
                    "Low variance": case["precise"],
                    "High variance": case["imprecise"],
                    "Sort": name,
                    "premia": draws.mean(),
                    "Monte Carlo error": draws.std(ddof=1) / self.draws**0.5,
                    "Paper": case[name] / 100,
                }
                for name, draws in earned.items()
            ]
            progress("Table K", done, len(paper))
        frame = pd.DataFrame(rows).assign(Gap=lambda cells: cells["premia"] - cells["Paper"])
        formats = dict.fromkeys(["premia", "Monte Carlo error", "Paper", "Gap"], ".3%")
        formats |= {"Premium": ".0%", "Low variance": "g", "High variance": "g"}
        note = (
            f"Monthly returns over {self.draws:,} draws of 200 forecasts, halved twice. "
            "The paper's sigmas are read as variances, and confidence is |forecast| / variance."
        )
        table = Table("table_k", "Expected returns of the sorts", frame, note, formats)
        verdict = (
            f"Over the {len(frame)} cells, the largest gap to the paper is "
            f"{100 * frame['Gap'].abs().max():.3f} points."
        )
        return [Section("Table K", tables=[table], verdict=verdict)]

    def _returns(
        self, premium: float, precise: float, imprecise: float, rng: np.random.Generator
    ) -> dict[str, Floats]:
        truth = np.repeat([premium, premium, -premium, -premium], STOCKS_OF_A_KIND)
        variances = np.repeat([precise, imprecise, precise, imprecise], STOCKS_OF_A_KIND)
        error, halves = LowRank.from_variances(variances), Sorts(groups=2, subgroups=2)
        confident = (sort(confidence="precision") for sort in (ConfidentHL, LowConfidentHL))
        sorts = [HL(), OnePercentHL(), *confident]
        earned = np.empty((len(sorts), self.draws))
        for draw in range(self.draws):
            month = Opportunity(Forecast(rng.normal(truth, variances**0.5), error), 0 * truth)
            earned[:, draw] = [sort.weights(month, halves) @ truth for sort in sorts]
        return {sort.name: draws for sort, draws in zip(sorts, earned, strict=True)}
