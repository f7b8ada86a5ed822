"""Small runs that the tests of the evaluation and the report share."""

from dataclasses import replace
from functools import cache

from premia import api
from premia.core.panel import DataSummary
from premia.data.market import Market
from premia.report.run import write_report

MARKET = Market(assets=220, months=110, characteristics=6, industries=4)
SPLIT = {"train": 36, "validation": 12}
AWKWARD = ("<script>", "R&D_%", "=1+1", r"$\bad$")


@cache
def market_run():
    return api.run(MARKET, model="ols", uncertainty="clustered", split=SPLIT)


@cache
def awkward_report(base):
    """A run whose assets, characteristics, industries and source have awkward names."""
    panel = MARKET.load(0)
    assets = panel.asset_names.astype(str)
    assets[panel.asset[-4:]] = AWKWARD
    summary = DataSummary(
        "<script>",
        dict.fromkeys(AWKWARD, "characteristic"),
        notes=(f"Asset {assets[0]} had an extreme return.",),
    )
    names = (*AWKWARD, *panel.names[4:])
    panel = replace(panel, asset_names=assets, names=names, industry_names=AWKWARD, summary=summary)
    record = api.run(panel, model="ols", uncertainty="clustered", split=SPLIT, risk="factor")
    return record, base / "awkward", write_report(record, base / "awkward")
