import importlib
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from premia.core.code import source_files
from premia.core.component import Settings
from premia.core.fingerprint import digest


class Holder(Settings):
    value: Any


def test_digests_tell_apart_what_differs():
    values = [1, 1.0, "1", (1,), ((1,),), {"a": 1}, {"b": 1}, np.ones(2), np.ones((2, 1)), None]
    long = np.zeros(5_000)  # `repr` leaves out the middle
    values += [Ridge(alpha=long), Ridge(alpha=np.where(np.arange(5_000) == 2_500, 1, long))]
    values += [make_pipeline(FunctionTransformer(lambda x, k=k: k * x), Ridge()) for k in (1, 2)]
    assert len({digest(value) for value in values}) == len(values)
    assert digest(make_pipeline(Ridge(2))) == digest(make_pipeline(Ridge(2)))


@pytest.mark.parametrize("kind", [Path, str])
@pytest.mark.parametrize("named", ["folder", "folder/data.csv"])
def test_settings_are_keyed_by_the_files_and_folders_that_they_name(tmp_path, kind, named):
    (tmp_path / "folder").mkdir()
    settings, file = Holder(value=kind(tmp_path / named)), tmp_path / "folder/data.csv"
    file.write_text("1")
    before = digest(settings)
    assert digest(settings) == before
    file.write_text("22")
    assert digest(settings) != before


@pytest.fixture
def code(tmp_path, monkeypatch):
    files = {
        "my_model.py": "import numpy, my_tools.first\ndef fit():\n    from my_late import x",
        "my_late.py": "import importlib\nx = importlib.import_module('my_named')",
        "my_named.py": "",
        "my_tools/__init__.py": "",
        "my_tools/first.py": "from . import second",
        "my_tools/second.py": "A = 1",
        "my_tools/unused.py": "",
        "my_other.py": "",
    }
    (tmp_path / "my_tools").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield tmp_path, set(files) - {"my_tools/unused.py", "my_other.py"}
    for name in [name for name in sys.modules if name.startswith("my_")]:
        del sys.modules[name]


def test_a_module_depends_on_all_that_it_imports_and_on_no_other_file(code):
    folder, used = code
    assert {file.relative_to(folder).as_posix() for file in source_files("my_model")} == used
    assert "my_model" not in sys.modules


def test_code_is_keyed_by_what_would_run(code, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    settings, helper = Holder(value="my_model.fit"), code[0] / "my_tools/second.py"
    importlib.import_module("my_model")
    helper.write_text("A = 22")  # before any digest has seen it
    assert digest(settings) != digest(settings)  # no file describes the old code that would run
    importlib.reload(sys.modules["my_tools.second"])
    before = digest(settings)
    assert digest(settings) == before
    helper.write_text("A = 333")
    assert len({before, digest(settings), digest(settings)}) == 3
    importlib.reload(sys.modules["my_tools.second"])
    assert digest(settings) == digest(settings) != before
