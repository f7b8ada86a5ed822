"""`premia-check`: the conformance suite, on whatever components the overrides select."""

import argparse
import sys
from collections.abc import Sequence

from premia.api import Experiment
from premia.api.conformance import conformance
from premia.app.config import compose
from premia.app.terminal import friendly_errors

SMALL_MARKET = {"assets": 80, "months": 72, "characteristics": 6, "industries": 3}
SHORT_SPLIT = {"train": 36, "validation": 12, "refit_every": 12}


def main(arguments: Sequence[str] | None = None) -> None:
    """Print the outcome of each check, and exit with status 1 if one fails."""
    parser = argparse.ArgumentParser(
        prog="premia-check",
        description="Test components for shapes, determinism and look-ahead. "
        "Unless you choose the data, they run on a small simulated market.",
    )
    parser.add_argument("overrides", nargs="*", help="as for premia, such as model=my_model")
    overrides = parser.parse_args(arguments).overrides
    with friendly_errors():
        config = compose(overrides)
        if config["data"]["name"] == "market":
            chosen = {override.partition("=")[0].lstrip("+") for override in overrides}
            for group, small in (("data", SMALL_MARKET), ("split", SHORT_SPLIT)):
                config[group] |= {k: v for k, v in small.items() if f"{group}.{k}" not in chosen}
        failed = False
        for check in conformance(Experiment.from_config(config)):
            print(f"FAIL  {check.name}: {check.fault}" if check.fault else f"ok    {check.name}")
            failed |= check.fault is not None
    sys.exit(1 if failed else 0)
