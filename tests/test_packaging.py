import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from premia.app.run_folder import open_run
from tests.installing import install, run_command

ROOT = Path(__file__).parents[1]
FOLDERS = {"src/premia": "premia", "conf": "premia/conf", "plugins": "premia/plugins"}


@pytest.fixture
def source(tmp_path):
    """A copy, since a build leaves files in the tree."""
    copy = tmp_path / "source"
    for folder in FOLDERS:
        shutil.copytree(ROOT / folder, copy / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, copy)
    return copy


def as_wheel(source):
    expected = {
        f"{package}/{path.relative_to(source / folder).as_posix()}"
        for folder, package in FOLDERS.items()
        for path in (source / folder).rglob("*")
        if path.is_file()
    }
    subprocess.run([sys.executable, "-m", "build", "--wheel", "--no-isolation", source], check=True)
    (wheel,) = (source / "dist").iterdir()
    assert expected == {name for name in zipfile.ZipFile(wheel).namelist() if "-info/" not in name}
    return wheel


def as_git_url(source):
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com", "-C", source]
    for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "Copy"]):
        subprocess.run([*git, *command], check=True)
    return f"git+{source.as_uri()}"


@pytest.mark.parametrize("packed", [as_wheel, as_git_url])
def test_it_runs_outside_the_checkout(packed, source, tmp_path):
    site = install(packed(source), tmp_path / "site")
    where = "import premia.api, premia.conf, premia.plugins as p; print(premia.conf, premia.api, p)"
    assert run_command("python", "-c", where, cwd=tmp_path, site=site).count(str(site)) == 3
    overrides = ["data=portfolios", "data.start=2004", "model=ipca", "uncertainty=none"]
    run_command("premia", *overrides, "tracker=none", "hydra.run.dir=run", cwd=tmp_path, site=site)
    assert open_run(tmp_path / "run").status == "finished"
