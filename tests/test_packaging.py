import ast
import shutil
import subprocess
import sys
import tomllib
import zipfile
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from premia.store import open_run
from tests.installing import install, run_command

ROOT = Path(__file__).parents[1]
FOLDERS = {"src/premia": "premia"} | {f: f"premia/{f}" for f in ("conf", "examples", "plugins")}
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
# Each is a part of a declared library, which fixes its version.
PARTS = {
    "cycler": "matplotlib",
    "pydantic_core": "pydantic",
    "pytensor": "pymc",
    "ray": "hydra-ray-launcher",
}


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


def imported_libraries():
    for path in (path for folder in FOLDERS for path in (ROOT / folder).rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield node.module.partition(".")[0]


def test_every_imported_library_is_declared():
    extras = PROJECT["optional-dependencies"]
    optional = [line for extra in extras.keys() - {"dev", "docs"} for line in extras[extra]]
    declared = {canonicalize_name(Requirement(x).name) for x in PROJECT["dependencies"] + optional}
    givers = packages_distributions() | {part: [whole] for part, whole in PARTS.items()}
    undeclared = {
        library
        for library in set(imported_libraries()) - {"premia", *sys.stdlib_module_names}
        if not declared & set(map(canonicalize_name, givers.get(library, [library])))
    }
    assert not undeclared
