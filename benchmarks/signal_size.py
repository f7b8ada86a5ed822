"""How often `experiment=signal` calls a useless column useful, and a useful one."""

import argparse
from dataclasses import replace

import numpy as np

from benchmarks.harness import print_table
from premia import api
from premia.data.market import Market
from premia.evaluation.signal import SignalTest


def column(kind: str, raw: api.Panel, rng: np.random.Generator) -> np.ndarray:
    noise = rng.normal(size=raw.n_rows)
    if kind == "noise":
        return noise
    if kind == "a fixed number for each asset":
        return rng.normal(size=len(raw.asset_names))[raw.asset]
    if kind == "a noisy copy of a predictor":
        momentum = np.nan_to_num(raw.x[:, raw.names.index("mom12m")])
        return momentum / momentum.std() + noise
    return raw.truth / raw.truth.std() + noise  # a noisy view of the premium itself


def is_called_useful(kind: str, model: str, seed: int) -> bool:
    raw = Market(assets=150, months=180, characteristics=6).load(seed)
    x = np.column_stack([raw.x, column(kind, raw, np.random.default_rng(seed))])
    panel = replace(raw, x=x.astype(np.float32), names=(*raw.names, "new"))
    quick = {"uncertainty": "none", "strategy": "hl", "workers": 1, "seed": seed}
    split = {"train": 48, "validation": 24, "refit_every": 24}
    return SignalTest(api.run(panel, model=model, signal="new", split=split, **quick)).useful


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=100)
    parser.add_argument("--models", nargs="+", default=["lasso"])
    options = parser.parse_args()
    kinds = ("noise", "a fixed number for each asset", "a noisy copy of a predictor", "useful")
    rows = []
    for model in options.models:
        for kind in kinds:
            count = sum(is_called_useful(kind, model, seed) for seed in range(options.seeds))
            rows.append(
                {"model": model, "column": kind, "called useful": f"{count}/{options.seeds}"}
            )
    print_table("SIMULATED: 150 stocks, 107 test months", rows)


if __name__ == "__main__":
    main()
