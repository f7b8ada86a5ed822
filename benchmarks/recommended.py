"""`experiment=recommended` beside 1/N, cMVE and HL, on the same forecasts, net of costs.

The defaults were chosen on the first two thirds of each panel. `--development` stops the data
there, so that a change to the recipe can be tried without a look at the rest.
"""

import argparse

from benchmarks.harness import print_table
from benchmarks.markets import MARKETS, outcomes
from premia.core.sharpe import sharpe

SHOWN = ("robust", "dollar neutral", "equal_weight", "cmve", "hl_ew")


def measure(name: str, development: bool, overrides: list[str]) -> list[dict]:
    market, neutral = MARKETS[name], {"dollar neutral": {"net": 0}}
    months = outcomes(market.experiment(*overrides, development=development, **neutral).run())
    early = months["date"].dt.strftime("%Y-%m") <= market.development_end
    samples = {"first two thirds": months[early]}
    if not development:
        samples |= {"last third": months[~early], "whole": months}
    return [
        {
            "market": name,
            "sample": sample,
            "months": f"{rows['date'].min():%Y-%m} to {rows['date'].max():%Y-%m}",
            **{
                k: f"{sharpe(rows.loc[rows['portfolio'] == k, 'net'].to_numpy()):.2f}"
                for k in SHOWN
            },
        }
        for sample, rows in samples.items()
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("overrides", nargs="*", help="changes to the recipe, as for `premia`")
    parser.add_argument("--markets", nargs="+", choices=list(MARKETS), default=list(MARKETS))
    parser.add_argument("--development", action="store_true")
    given = parser.parse_args()
    rows = [row for k in given.markets for row in measure(k, given.development, given.overrides)]
    print_table("Annual net Sharpe ratios", rows)


if __name__ == "__main__":
    main()
