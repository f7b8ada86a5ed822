"""Every model, uncertainty method, risk model and strategy, `premia-compare` and `premia-check`.

Each is a whole run to the report, with one setting changed from a plain run, which comes first.
The command line starts a new process. Python is one session, as in a notebook, so an import is
paid by the first row that needs it. Neither has a cache or a tracker.
"""

import argparse
import os
import sys
from collections.abc import Callable, Iterator
from functools import partial

from benchmarks import comparing
from benchmarks.harness import print_table, process_cost, timed
from benchmarks.pipeline import fresh
from premia import api
from premia.api.conformance import conformance
from premia.app.config import compose
from premia.core.component import REGISTRY
from premia.store.comparing import compare

SIZES = {"small": (170, 11, 12), "large": (2700, 57, 200)}  # assets, characteristics, runs
MONTHS = ("data.months=110", "split.train=62", "split.validation=24", "split.refit_every=12")
PLAIN = {"model": "ridge", "uncertainty": "clustered", "strategy": "hl"}
# What an option needs besides its name.
WITH = {
    "uncertainty=mc_dropout": {"model": "nn3"},
    "model=sklearn": {"model.estimator": "sklearn.linear_model.Ridge"},
}
NEED_INPUT = {"model=external", "model=lightning", "strategy=signal_hl"}
CHECK = (sys.executable, "-c", "from premia.app.check import main; main()")

Routes = dict[str, Callable[[], object]]


def features(size: str) -> Iterator[tuple[str, Routes]]:
    """Each feature's name, and how to run it through the command line and through Python."""
    assets, characteristics, runs = SIZES[size]
    data = [f"data.assets={assets}", f"data.characteristics={characteristics}", *MONTHS]
    yield "plain", _run(data, {})
    api.load_plugins()
    for group in ("model", "uncertainty", "risk", "strategy"):
        for name in sorted(REGISTRY[group]):
            if (label := f"{group}={name}") not in NEED_INPUT:
                errors = {"uncertainty": "none"} if group == "model" else {}
                yield label, _run(data, errors | {group: name} | WITH.get(label, {}))
    check = [*data, "model=ridge"]
    yield (
        "premia-check",
        {
            "command": partial(process_cost, *CHECK, *check),
            "python": lambda: list(conformance(api.Experiment.from_config(compose(check)))),
        },
    )
    folders = [comparing.FOLDER / "runs" / str(number) for number in range(runs)]
    yield (
        "premia-compare",
        {
            "before": comparing.sweep,
            "command": lambda: process_cost(*comparing.COMPARE, *folders, "-o", fresh("feature")),
            "python": lambda: compare(folders).save(fresh("feature")),
        },
    )


def _run(data: list[str], changes: dict[str, str]) -> Routes:
    keys = [*data, *(f"{key}={value}" for key, value in (PLAIN | changes).items())]

    def command() -> None:
        shell = ("tracker=none", "cache.enabled=false", f"hydra.run.dir={fresh('feature')}")
        process_cost(sys.executable, "-m", "premia.app", *keys, *shell)

    return {"command": command, "python": lambda: api.run(overrides=keys).report(fresh("feature"))}


def _processor_seconds() -> float:
    """Of this process, and of the children that have ended."""
    return sum(os.times()[:4])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help="beginnings of names, such as model=nn or risk")
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    routes = ["command", "python"]
    parser.add_argument("--through", nargs="+", choices=routes, default=routes)
    options = parser.parse_args()
    for size in options.sizes:
        rows = []
        for name, ways in features(size):
            if not name.startswith(("plain", *(options.only or [""]))):
                continue
            if "before" in ways:
                ways["before"]()
            row: dict[str, str | float] = {"feature": name}
            for route in options.through:
                start = _processor_seconds()
                _, row[f"{route}, s"] = timed(ways[route])
                row[f"{route}, CPU s"] = _processor_seconds() - start
            print(row, file=sys.stderr, flush=True)
            rows.append(row)
        title = "{:,} stocks, {} characteristics, two refits; {} runs compared".format(*SIZES[size])
        print_table(title, rows)


if __name__ == "__main__":
    main()
