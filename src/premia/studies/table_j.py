"""Allena's Table J: how often NN-3's intervals hold the simulated premium."""

from collections import defaultdict

import numpy as np
import pandas as pd

from premia.core.component import register
from premia.core.services import Progress
from premia.evaluation.intervals import monthly_coverage, pooled_coverage
from premia.evaluation.table import Table
from premia.report.page import Section
from premia.report.sections.errors import LEVELS
from premia.studies.network_trials import RECIPES, NetworkTrials

PAPER = {  # in percent, by model
    1: (1.26, 6.23, 11.81, 23.83, 48.72, 57.73, 78.94, 90.24, 96.03, 99.33),
    2: (1.49, 6.65, 13.16, 26.26, 61.62, 73.10, 90.73, 96.48, 98.56, 99.74),
    3: (1.08, 4.64, 8.98, 17.78, 46.85, 59.38, 83.60, 93.72, 97.39, 99.36),
    4: (0.91, 3.63, 7.57, 16.17, 43.64, 55.52, 79.66, 90.36, 95.20, 98.75),
}


@register("table_j")
class TableJ(NetworkTrials):
    """Allena's Table J: NN-3 on his simulated markets, with MC dropout and with our defaults."""

    def run(self, seed: int, progress: Progress) -> list[Section]:
        """Coverage at each level on Models 1 to 4, beside the paper's."""
        blocks, fits = [], self.replications * len(RECIPES)
        for model, paper in PAPER.items():
            coverage = defaultdict(list)
            for done, (recipe, results) in enumerate(self.trials(model, seed), 1):
                coverage[recipe].append(pooled_coverage(monthly_coverage(results, LEVELS)))
                progress("Table J", (model - 1) * fits + done, len(PAPER) * fits)
            block = pd.DataFrame({"Model": model, "Level": LEVELS, "Paper": np.divide(paper, 100)})
            for recipe, shares in coverage.items():
                block[recipe] = np.mean(shares, 0)
                block[f"{recipe}, s.e."] = np.std(shares, 0, ddof=1) / len(shares) ** 0.5
            blocks.append(block)

        frame = pd.concat(blocks, ignore_index=True)
        formats = dict.fromkeys(frame.columns, ".1%") | {"Model": "d", "Level": ".0%"}
        note = (
            f"The share of intervals that hold the true premium, over {self.replications} "
            "replications, with its Monte Carlo error. MC dropout is the paper's method on the "
            "paper's network; the default is model=nn3 with uncertainty=sieve."
        )
        usual = frame[frame["Level"] == 0.95]
        figures = (
            f"{name} {', '.join(f'{share:.0%}' for share in usual[name])}"
            for name in ("Paper", *RECIPES)
        )
        verdict = f"Coverage of 95% intervals on Models 1 to 4: {'; '.join(figures)}."
        table = Table("table_j", "Coverage of NN-3's intervals", frame, note, formats)
        return [Section("Table J", tables=[table], verdict=verdict)]
