"""The reference pages and `help()` are made of docstrings: none is missing, and examples run.

Ruff holds modules, classes and functions to this. Methods and fields are checked here, since an
override inherits its text, which ruff cannot see.
"""

import doctest
import importlib
import inspect
from functools import cached_property
from pathlib import Path

import pytest

import premia
from premia import api
from premia.core.descriptions import attribute_docstrings

PACKAGE = Path(premia.__file__).parent
SOURCES = {
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__"): path
    for path in sorted(PACKAGE.rglob("*.py"))
}
METHODS = (property, cached_property, classmethod, staticmethod)


def modules_with(text):
    return [name for name, path in SOURCES.items() if text in path.read_text("utf-8")]


def public_methods(cls):
    return [
        name
        for name, member in vars(cls).items()
        if not name.startswith(("_", "model_"))
        and (inspect.isfunction(member) or isinstance(member, METHODS))
    ]


def test_every_public_method_has_a_docstring_or_inherits_one():
    missing = [
        f"{module}.{name}.{method}"
        for module in modules_with("\nclass ")
        for name, cls in inspect.getmembers(importlib.import_module(module), inspect.isclass)
        if cls.__module__ == module and not name.startswith("_")
        for method in public_methods(cls)
        if not any(getattr(vars(base)[method], "__doc__", None) for base in definers(cls, method))
    ]
    assert missing == []


def definers(cls, method):
    return [base for base in cls.__mro__ if method in vars(base)]


def test_every_field_of_the_public_classes_is_described():
    missing = []
    for cls in filter(inspect.isclass, (getattr(api, name) for name in api.__all__)):
        ours = [base for base in cls.__mro__ if base.__module__.startswith("premia.")]
        declared = {name for base in ours for name in inspect.get_annotations(base)}
        described = {name for base in ours for name in attribute_docstrings(base)}
        missing += [f"{cls.__name__}.{name}" for name in declared - described if name[0] != "_"]
    assert missing == []


@pytest.mark.parametrize("module", modules_with(">>> "))
def test_examples_run(module, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    failed, attempted = doctest.testmod(importlib.import_module(module))
    assert attempted and not failed
