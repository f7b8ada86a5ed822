"""The meaning of each setting: the docstring under its field, read when someone asks.

pydantic can read these as each class is made, but every run and every worker would pay for it.
"""

import ast
import inspect
import itertools
import textwrap
from abc import ABCMeta
from functools import cache
from typing import TYPE_CHECKING

from pydantic import BaseModel


def descriptions(schema: type[BaseModel]) -> dict[str, str]:
    """Each field's description, or "". A field that is declared again inherits its parent's."""
    written: dict[str, str] = {}
    for ancestor in reversed(schema.__mro__):
        if issubclass(ancestor, BaseModel) and ancestor is not BaseModel:
            written |= attribute_docstrings(ancestor)
    fields = schema.model_fields
    return {key: field.description or written.get(key, "") for key, field in fields.items()}


def _docstring_with_settings(schema: type[BaseModel]) -> str:
    entries = []
    for key, meaning in descriptions(schema).items():
        field = schema.model_fields[key]
        default = field.get_default(call_default_factory=True, validated_data={})
        entries.append(key if field.is_required() else f"{key} = {default!r}")
        entries += textwrap.indent(meaning, "    ").splitlines()
    settings = ["", "Attributes", "----------", *entries] if entries else []
    return "\n".join([inspect.cleandoc(vars(schema).get("__doc__") or ""), *settings])


if TYPE_CHECKING:  # which cannot follow a base class that is computed
    Described = ABCMeta
else:

    class Described(type(BaseModel)):
        """The metaclass of settings: `help()` on one lists its fields, defaults and meanings."""

        __doc__ = property(_docstring_with_settings, vars(type)["__doc__"].__set__)

        def __dir__(cls):
            """Without pydantic's own members, which would fill 500 lines of `help()`."""
            public = [name for name in super().__dir__() if not name.startswith("_")]
            return [name for name in public if not hasattr(BaseModel, name)]


@cache
def attribute_docstrings(schema: type) -> dict[str, str]:
    """The string under each field that the class itself declares."""
    try:
        (definition,) = ast.parse(textwrap.dedent(inspect.getsource(schema))).body
    except (OSError, TypeError, SyntaxError):  # made in a notebook, or by a function
        return {}
    docstrings = {}
    for pair in itertools.pairwise(ast.iter_child_nodes(definition)):
        match pair:
            case ast.AnnAssign(target=ast.Name(key)), ast.Expr(ast.Constant(str(text))):
                docstrings[key] = inspect.cleandoc(text)
    return docstrings
