import json
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from premia import api
from premia.app.run_folder import open_run
from premia.data.market import Market
from premia.report.run import public_report, report_sections, write_report
from tests.evaluation.runs import AWKWARD, SPLIT, awkward_report, market_run
from tests.report.tools import compile_latex

pytestmark = pytest.mark.filterwarnings("error")


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    return awkward_report(tmp_path_factory.getbasetemp())


def test_every_table_compiles_and_fits_the_page(awkward, tmp_path):
    log = compile_latex(sorted(awkward[1].glob("tables/*.tex")), tmp_path)
    assert "Overfull" not in log
    assert "Float too large" not in log


def test_names_stay_text_in_files(awkward):
    folder = awkward[1]
    assert "<script>" not in (folder / "report.html").read_text("utf-8")
    for name, column in {"importance": "Predictor", "latest_forecasts": "Asset"}.items():
        cells = set(pd.read_csv(folder / "tables" / f"{name}.csv")[column])
        assert {"<script>", "R&D_%", "'=1+1"} <= cells
        assert r"R\&D\_\%" in (folder / "tables" / f"{name}.tex").read_text("utf-8")
    assert set(AWKWARD) <= set(
        ElementTree.parse(folder / "figures/industry_premiums.svg").getroot().itertext()
    )


def test_simulated_results_are_stamped_in_every_file(awkward):
    for name, content in contents(awkward[1]).items():
        assert b"simulated" in content.lower(), name


def test_the_public_page_names_no_asset(awkward):
    record, folder, _ = awkward
    names = {record.data.notes[0].split()[1], *record.forecasts.asset.iloc[-50:-4]}
    whole, shared = (folder / "report.html").read_text("utf-8"), public_report(*awkward)
    for name in names:
        assert re.search(rf"[> ]{name}[< ]", whole)
        assert not re.search(rf"[> ]{name}[< ]", shared)


def test_a_page_from_format_1_says_what_it_lacks(awkward):
    old = open_run(Path(__file__).parents[1] / "app/format_1").record()
    assert "format 1, which lacks" in report_sections(old)[0].text
    assert "format 1" not in awkward[2][0].text


def test_no_note_in_latex_cites_a_papers_table(awkward):
    assert "After Allena (2023), Table" in (awkward[1] / "report.html").read_text("utf-8")
    for file in awkward[1].glob("tables/*.tex"):
        assert not re.search(r"Allena|eq\. \d", file.read_text("utf-8")), file.name


def test_the_same_record_gives_the_same_files(tmp_path):
    import matplotlib

    write_report(market_run(), tmp_path / "a", ("svg", "pdf"))
    with matplotlib.rc_context({"lines.dash_capstyle": "round", "font.weight": "bold"}):
        write_report(market_run(), tmp_path / "b", ("svg", "pdf"))
    assert contents(tmp_path / "a") == contents(tmp_path / "b")


def plain(assets=30, months=90):
    """Returns and one characteristic: no factors, market caps, industries or truth."""
    rng, dates = np.random.default_rng(0), pd.date_range("1985-01-31", periods=months, freq="ME")
    frame = pd.MultiIndex.from_product([dates, range(assets)], names=["date", "asset"]).to_frame(
        False
    )
    return frame.assign(signal=rng.normal(size=len(frame)), ret=rng.normal(0.01, 0.1, len(frame)))


def with_hole(frame):
    return frame[~frame.date.between("1990-03-01", "1990-05-01")]


def small_market(**changes):
    return Market(**{"assets": 30, "months": 90, "characteristics": 4, **changes})


THIN = {
    "plain": (plain(), {}, "the data has no factors"),
    "three assets": (plain(assets=3), {}, "too few assets"),
    "a hole": (with_hole(plain()), {}, "no market caps"),
    "no errors": (small_market(), {"uncertainty": "none"}, "the run has no standard errors"),
    "one strategy": (small_market(), {"strategy": "equal_weight"}, "only one strategy"),
    "no outcome": (small_market(months=49), {}, "no portfolio has earned a return"),
    "one month": (small_market(months=50), {}, "a test needs 24 months, and it has 1"),
    "few months": (small_market(months=54), {}, "fewer than 24"),
    "constant": (small_market(), {"model": {"name": "lasso", "l1": 10}}, "it has 0 of 41"),
}


@pytest.mark.parametrize(("data", "settings", "reason"), THIN.values(), ids=THIN)
def test_a_thin_run_gets_a_report_that_says_what_is_missing(data, settings, reason, tmp_path):
    keys = {"returns": "excess"} if isinstance(data, pd.DataFrame) else {}
    record = api.run(
        data, **{"model": "ols", "uncertainty": "clustered", "split": SPLIT, **keys, **settings}
    )
    json.dumps(record.metrics, allow_nan=False)
    write_report(record, tmp_path)
    page = (tmp_path / "report.html").read_text("utf-8").split("<footer>")[0]
    assert reason in page
    assert not re.search(r"\b(nan|NaT|None)\b", page)


def test_training_curves_are_drawn(tmp_path):
    run = market_run()
    index = pd.MultiIndex.from_product(
        [run.forecasts.fit_date.unique(), ["a", "b", "rate"], range(3)]
    )
    curves = index.to_frame(False, ["fit_date", "curve", "epoch"])
    curves["value"] = (curves.curve != "rate") / (1 + curves.epoch)
    write_report(replace(run, diagnostics=run.diagnostics | {"curves": curves}), tmp_path)
    assert (tmp_path / "figures/training_curves.svg").read_text("utf-8").count("% change") == 3


def test_ruin_ends_a_line_and_is_told(tmp_path):
    run = market_run()
    returns = run.returns.assign(ret=run.returns.ret.mask(run.returns.index == 100, -1.5))
    write_report(replace(run, returns=returns), tmp_path)
    assert "A cross ends the line" in (tmp_path / "report.html").read_text("utf-8")
    assert (pd.read_csv(tmp_path / "tables/downside.csv").Drawdown == 1).sum() == 1


def test_importing_the_report_is_light():
    heavy = "{'matplotlib', 'scipy', 'statsmodels', 'arch', 'jinja2'}"
    code = f"import sys, premia.report.run; assert not {heavy} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
