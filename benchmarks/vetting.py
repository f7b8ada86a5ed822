"""The look-ahead screens: what they catch, how often they stop an honest panel, and their cost."""

import argparse
import time
from dataclasses import replace

from benchmarks.harness import print_table
from premia.core.choice import Choice
from premia.core.errors import DataError
from premia.core.panel import Panel
from premia.data.market import Market
from premia.data.vetting import vet
from tests.data.worlds import LEAKS, World, honest_columns

SIZES = [(5, 36), (20, 60), (60, 72), (200, 180)]  # assets and months
FIRST_SEED = 40_000  # beyond those on which the screens were worked out


def stops(panel: Panel) -> bool:
    try:
        vet(panel)
    except DataError:
        return True
    return False


def leaky(world: World, kind: str) -> Panel:
    columns = LEAKS[kind](world)
    columns = columns if isinstance(columns, dict) else {"a": columns}
    return world.panel(columns | {"slow": world.slow(), "quick": world.noise()})


def honest(world: World) -> Panel:
    columns, market = honest_columns(world), world.ret.mean(axis=1)
    return world.panel(columns, macro={"past": market, "index": (1 + market).cumprod()})


def rates() -> None:
    rows = []
    for size in SIZES:
        worlds = (World(*size, FIRST_SEED + seed) for seed in range(10_000))
        missed = [k for k in LEAKS for _ in range(3) if not stops(leaky(next(worlds), k))]
        alarms = sum(stops(honest(next(worlds))) for _ in range(100))
        row = {"assets x months": f"{size[0]} x {size[1]}", "honest panels stopped, of 100": alarms}
        row[f"leaks stopped, of {3 * len(LEAKS)}"] = 3 * len(LEAKS) - len(missed)
        rows.append(row | {"missed": "; ".join(dict.fromkeys(missed))})
    print_table("Look-ahead screens", rows)


def cost() -> None:
    panel = Market(assets=4250, months=720, characteristics=94).load(0)
    start = time.process_time()
    vet(replace(panel, truth=None, choice=Choice()))
    row = {"rows": panel.n_rows, "columns": 94, "CPU, s": time.process_time() - start}
    print_table("The screens at paper scale", [row])


if __name__ == "__main__":
    parts = {"rates": rates, "cost": cost}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parts[parser.parse_args().part]()
