import sys
from types import ModuleType

import numpy as np

from premia.core.fingerprint import code_digest, digest


def test_digests_tell_apart_what_differs(tmp_path):
    values = [1, 1.0, "1", (1,), ((1,),), {"a": 1}, {"b": 1}, np.ones(2), np.ones((2, 1)), None]
    assert len({digest(value) for value in values}) == len(values)
    file = tmp_path / "data.csv"
    file.write_text("1")
    before = digest(file), digest(str(file))
    file.write_text("2")
    assert not {digest(file), digest(str(file))} & set(before)


def test_a_plugin_is_keyed_by_the_helpers_it_mentions_and_no_other_file(tmp_path, monkeypatch):
    for name, text in {"mine": "from . import _helper", "_helper": "A = 1", "other": ""}.items():
        (tmp_path / f"{name}.py").write_text(text)
    module = ModuleType("mine")
    module.__file__ = str(tmp_path / "mine.py")
    monkeypatch.setitem(sys.modules, "mine", module)
    before = code_digest("mine")
    (tmp_path / "other.py").write_text("B = 2")
    assert code_digest("mine") == before
    (tmp_path / "_helper.py").write_text("A = 2")
    assert code_digest("mine") != before
