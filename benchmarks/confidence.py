"""Does confidence help? Allena's sorts under the default errors, on the real stock panels."""

import argparse

from benchmarks.coverage import FACTORS, PANELS
from benchmarks.harness import print_table
from premia import api
from premia.core.sharpe import sharpe
from premia.evaluation.inference import sharpe_gap

STRATEGIES = {
    "HL": "hl",
    "HL of equal size": "one_percent_hl",
    "Confident-HL": "confident_hl",
    "Confident-HL, relative": {"name": "confident_hl", "confidence": "relative"},
    "Low-Confident-HL": "low_confident_hl",
}
STARTS = {"1963-1993": None, "1985-2017": "2006-01"}  # until 2005 the latter has 130 stocks


def measure(panel: str, model: str) -> dict[str, float | str]:
    data = {"name": "file", "factors": FACTORS, **PANELS[panel]}
    split = {"test_start": STARTS[panel]}
    results = api.run(data, model=model, strategy=STRATEGIES, split=split, workers=1)
    returns = results.returns.pivot(index="date", columns="portfolio", values="ret")
    earned = {name: returns[f"{name}_ew"].to_numpy() for name in STRATEGIES}
    row = {"Months": f"{returns.index[0]:%Y-%m} to {returns.index[-1]:%Y-%m}", "Model": model}
    for name, series in earned.items():
        row[name] = f"{sharpe(series):.2f}"
        if name.startswith("Confident"):
            row[name] += f" (p = {sharpe_gap(series, earned['HL of equal size'])[1]:.2f})"
    slope = results.table("calibration_slope").iloc[0]
    drift = next((note for note in results.notes if "allow for drift" in note), "In 0 months")
    return row | {
        "Calibration slope": f"{slope['Slope']:.2f} ± {slope['Standard error']:.2f}",
        "Months with drift": drift.split()[1],
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", default=["ols", "lasso", "sieve"])
    rows = [measure(panel, model) for panel in PANELS for model in parser.parse_args().models]
    print_table("Gross yearly Sharpe ratios; p is against the HL of equal size", rows)
