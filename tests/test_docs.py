"""The docs' examples run, and their links lead somewhere."""

import pydoc
import re
import subprocess
import sys
from pathlib import Path

import pytest

from premia import api
from premia.models.linear import Lasso
from premia.store import find_runs
from tests.installing import install, run_command

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
SMALL = ["data.assets=40", "data.months=48", "split.train=24", "split.validation=12"]


def example(page, language):
    return re.search(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.S)[1]


def test_the_plugin_guides_example_works_as_a_file(tmp_path):
    source = example("plugins.md", "python")
    assert len(source.splitlines()) < 30
    (tmp_path / "plugins").mkdir()
    (tmp_path / "plugins/fama_macbeth.py").write_text(source)
    checks = run_command("premia-check", "model=fama_macbeth", cwd=tmp_path)
    assert checks.count("ok    ") == 5


def test_the_plugin_guides_example_works_as_an_installed_package(tmp_path):
    (package := tmp_path / "package").mkdir()
    (package / "fama_macbeth.py").write_text(example("plugins.md", "python"))
    (package / "pyproject.toml").write_text(example("plugins.md", "toml"))
    sweep = ["-m", "model=fama_macbeth", "model.shrinkage=0,0.5", "tracker=none", *SMALL]
    sweep.append("uncertainty=bootstrap")  # whose errors scale with the forecast
    run_command("premia", *sweep, cwd=tmp_path, site=install(package, tmp_path / "site"))
    whole, half = (run.record().forecasts for run in find_runs([tmp_path / "outputs/sweeps"]))
    for column in ("forecast", "se"):
        assert (whole[column] != 0).all()
        assert half[column].to_numpy() == pytest.approx(whole[column].to_numpy() / 2, rel=1e-4)


def test_the_plugin_guides_strategy_keeps_its_no_short_list(tmp_path):
    (tmp_path / "plugins").mkdir()
    (tmp_path / "plugins/tilt.py").write_text(example("plugins.md", "py"))
    keys = ["strategy=tilt", "strategy.tilt.no_short=['10003','10004']", "hydra.run.dir=run"]
    run_command("premia", *keys, "uncertainty=none", "tracker=none", *SMALL, cwd=tmp_path)
    weights = find_runs([tmp_path / "run"])[0].record().weights
    listed = weights["asset"].isin([10003, 10004])
    assert weights["weight"][listed].min() > 0 > weights["weight"][~listed].min()


def test_the_python_example_finds_its_premium(tmp_path):
    check = "print(len(latest.mean), results.metrics['hl_ew/mean'])"
    code = f"{example('python.md', 'python')}\n{check}"
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)
    assets, mean = printed.split()[-2:]
    assert int(assets) == 200
    # The extreme deciles of a standard normal have means of +-1.755.
    assert float(mean) == pytest.approx(0.005 * 2 * 1.755, abs=0.01)
    assert (tmp_path / "ridge/report.html").is_file()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-").lower() for h in headings]


def test_the_index_lists_every_page():
    index = ROOT / "docs/index.md"
    listed = {(index.parent / p).resolve() for p in re.findall(r"\]\((.+?)\)", index.read_text())}
    assert {page.resolve() for page in PAGES if page != index} <= listed


def test_the_api_page_names_only_what_is_exported():
    rows = re.findall(r"^\|.*", (ROOT / "docs/reference/api.md").read_text(), re.M)
    assert {"run"} < set(re.findall(r"`(\w+)`", "".join(rows))) <= set(api.__all__)


def test_help_gives_a_components_settings_and_not_pydantics_methods():
    text = pydoc.render_doc(Lasso, renderer=pydoc.plaintext)
    assert "The penalty on the absolute coefficients" in text
    assert "model_dump" not in text
    assert len(text.splitlines()) < 130
