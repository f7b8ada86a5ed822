"""Values as plain arrays and JSON, so that fits and panels are stored without pickles.

A value is a tree of frozen dataclasses, settings, containers, arrays, numbers and text. It may
also hold a method of such a value, a `functools.partial`, and a function or class of premia or
of a plugin. Whatever it shares with a `context`, such as its window's panels, is stored as a
reference.
"""

import importlib
import json
from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from functools import cached_property, partial, reduce
from pathlib import Path
from types import FunctionType, MethodType
from typing import Any

import numpy as np
from pydantic import BaseModel

from premia.core.arrays import Arrays, read_only
from premia.core.values import MEMO, field_values

_TREE = "tree"
_CONTAINERS: dict[str, Any] = {"tuple": tuple, "list": list, "frozenset": frozenset}
_PLAIN = (type(None), bool, int, float, str)


class Unstorable(Exception):
    """A value holds something that plain arrays cannot, or names code that is not there."""


def pack(value: Any, context: Any = None) -> Arrays:
    """`value` as named arrays, which share its memory."""
    writer = _Writer(context)
    tree = json.dumps(writer.node(value)).encode()
    return writer.arrays | {_TREE: np.frombuffer(tree, np.uint8)}


def unpack(arrays: Arrays, context: Any = None, copy: bool = False) -> Any:
    """What `pack` was given. `context` is built as the first one was.

    Its arrays are read-only views of `arrays`, or with `copy` its own.
    """
    owned = {name: a.copy("K") if copy else read_only(a) for name, a in arrays.items()}
    return _Reader(owned, context).value(json.loads(arrays[_TREE].tobytes()))


class _Context:
    """The objects that can be reached from a root, and the packages that their code is in."""

    def __init__(self, root: Any) -> None:
        self.objects = dict(_walk(root, ""))
        owners = [v for v in self.objects.values() if isinstance(v, type)]
        settings = [base for cls in owners if issubclass(cls, BaseModel) for base in cls.__mro__]
        modules = {cls.__module__.partition(".")[0] for cls in settings}
        self._packages = {"premia"} | modules - {"builtins", "abc", "pydantic", "typing"}

    def find(self, module: str, name: str) -> Any:
        """Only premia's and the components' own code: a stored value must not call any other."""
        if module.partition(".")[0] in self._packages:
            try:
                found = reduce(getattr, name.split("."), importlib.import_module(module))
            except (ImportError, AttributeError) as error:
                raise Unstorable(f"{module}.{name}") from error
            if getattr(found, "__module__", None) == module:
                return found
        raise Unstorable(f"{module}.{name}")


class _Writer:
    def __init__(self, context: Any) -> None:
        self.arrays: dict[str, Any] = {}
        self._context = _Context(context)
        self._paths = {id(value): path for path, value in self._context.objects.items()}
        self._names: dict[int, str] = {}  # of the arrays written, so that each is written once
        self._written: list[Any] = []

    def node(self, value: Any) -> Any:
        if type(value) in _PLAIN:
            return value
        if id(value) in self._paths:
            return ["reference", self._paths[id(value)]]
        if isinstance(value, np.generic):
            return ["scalar", self._array(np.asarray(value))]
        if type(value) in (np.ndarray, np.memmap):
            if value.dtype.kind in "OT":
                return ["objects", [self.node(item) for item in value.tolist()]]
            return ["array", self._array(value)]
        if type(value) in _CONTAINERS.values():
            return [type(value).__name__, [self.node(item) for item in value]]
        if type(value) is dict:
            return ["dict", [[self.node(key), self.node(item)] for key, item in value.items()]]
        if isinstance(value, Path):
            return ["path", str(value)]
        if isinstance(value, MethodType) and not isinstance(value.__self__, type):
            return ["method", self.node(value.__self__), value.__name__]
        if isinstance(value, partial):
            return ["partial", *map(self.node, (value.func, value.args, value.keywords))]
        if isinstance(value, type | FunctionType):
            if self._context.find(value.__module__, value.__qualname__) is value:
                return ["code", value.__module__, value.__qualname__]
        elif _is_value(value):
            return ["object", self.node(type(value)), self.node(field_values(value))]
        raise Unstorable(repr(type(value)))

    def _array(self, array: Any) -> str:
        name = self._names.setdefault(id(array), str(len(self._names)))
        self._written.append(array)  # alive, so that no other takes its id
        self.arrays[name] = array if array.flags.forc else array.copy()
        return name


class _Reader:
    def __init__(self, arrays: Arrays, context: Any) -> None:
        self._arrays, self._context = arrays, _Context(context)

    def value(self, node: Any) -> Any:
        match node:
            case ["reference", path] if path in self._context.objects:
                return self._context.objects[path]
            case ["scalar", name]:
                return self._arrays[name][()]
            case ["array", name]:
                return self._arrays[name]
            case ["objects", items]:
                return np.array([self.value(item) for item in items], object)
            case ["dict", pairs]:
                return {self.value(key): self.value(item) for key, item in pairs}
            case ["path", text]:
                return Path(text)
            case ["method", owner, name] if not name.startswith("__"):
                return getattr(self.value(owner), name)
            case ["partial", function, arguments, keywords]:
                return partial(self.value(function), *self.value(arguments), **self.value(keywords))
            case ["code", module, name]:
                return self._context.find(module, name)
            case ["object", cls, parts]:
                return _rebuilt(self.value(cls), self.value(parts))
            case [kind, items] if kind in _CONTAINERS:
                return _CONTAINERS[kind](map(self.value, items))
            case list():
                raise Unstorable(str(node[0]))
        return node


def _is_value(value: Any) -> bool:
    """Whether its fields are all that there is to it."""
    if isinstance(value, BaseModel):
        return not value.__pydantic_private__
    if not is_dataclass(value) or not value.__dataclass_params__.frozen:  # type: ignore[union-attr]
        return False
    memos = {f.name for f in fields(value) if f.metadata.get(MEMO)}
    others = getattr(value, "__dict__", {}).keys() - field_values(value).keys() - memos
    return all(isinstance(getattr(type(value), name, None), cached_property) for name in others)


def _rebuilt(cls: Any, parts: dict[str, Any]) -> Any:
    """Without running its validation again, which need not leave a valid value unchanged."""
    if issubclass(cls, BaseModel):
        return cls.model_construct(**parts)
    value = object.__new__(cls)
    for name, part in parts.items():
        object.__setattr__(value, name, part)
    return value


def _walk(value: Any, path: str) -> Iterator[tuple[str, Any]]:
    if type(value) in _PLAIN:
        return
    if isinstance(value, BaseModel) or (is_dataclass(value) and not isinstance(value, type)):
        children = field_values(value) | {"__class__": type(value)}
    elif isinstance(value, dict):
        children = value
    elif isinstance(value, list | tuple):
        children = {str(index): item for index, item in enumerate(value)}
    else:
        children = {}
    if not isinstance(value, dict | list | tuple):  # an empty one may be anyone's
        yield path, value
    for key, child in children.items():
        yield from _walk(child, f"{path}/{key}")
