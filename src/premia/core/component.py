"""Components: frozen, validated settings with behaviour, registered by group and name.

A field's default and the docstring under it are the only statement of a setting. The command
line, the Python API, `--help` and `help()` all read them here.
"""

import inspect
import itertools
import pkgutil
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidatorFunctionWrapHandler,
    model_validator,
)
from pydantic.fields import FieldInfo

from premia.core.descriptions import Described
from premia.core.errors import ConfigError
from premia.core.fingerprint import code_digest

T = TypeVar("T")
_SEARCHED = object()
TARGET = "_target_"


def _as_sequence(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else (value,)


def _existing(path: Path) -> Path:
    path = path.expanduser().resolve()
    if not path.exists():
        raise ValueError(f"there is no file {path}")
    return path


Many = Annotated[tuple[T, ...], BeforeValidator(_as_sequence)]
"""One value or a list of them, held as a tuple."""

Grid = Annotated[tuple[T, ...], BeforeValidator(_as_sequence), Field(min_length=1), _SEARCHED]
"""A hyperparameter: a scalar is fixed, a list is searched. See `Settings.candidates`."""

File = Annotated[Path, AfterValidator(_existing)]
"""An input file, or a folder of them. Its content keys the cache."""


@dataclass(frozen=True)
class SameAs:
    """Marks a field that, unless it is set, takes the value of another key of the run.

    `Annotated[TrainerSettings, SameAs("trainer")]`. If the run lacks that key, the default stands.
    """

    key: str
    """Dotted, as on the command line."""


def is_searched(field: FieldInfo) -> bool:
    """Whether the field is a `Grid`."""
    return _SEARCHED in field.metadata


def followed_key(field: FieldInfo) -> str | None:
    """The key that the field's `SameAs` names, if it has one."""
    return next((mark.key for mark in field.metadata if isinstance(mark, SameAs)), None)


class Settings(BaseModel, metaclass=Described):
    """A typed config schema. The fields are the config keys; unknown keys are refused."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    def grid(self) -> dict[str, tuple[Any, ...]]:
        """The values of each `Grid` field."""
        fields = type(self).model_fields
        return {key: getattr(self, key) for key in fields if is_searched(fields[key])}

    def candidates(self) -> list[Self]:
        """A copy for each point of the grid, its `Grid` fields holding one value each.

        The first candidate takes the first value of every list.
        """
        grid = self.grid()
        return [
            self.model_copy(update={key: (value,) for key, value in zip(grid, point, strict=True)})
            for point in itertools.product(*grid.values())
        ]


class Component(Settings):
    """An option of a config group.

    Components nest: a field typed `Model`, or `Many[Model]`, takes an instance, a name,
    `{"name": ..., key: value}` or `{"_target_": "package.Class", key: value}`.
    """

    group: ClassVar[str]
    """The config key that chooses among its kind, such as "model". Each base class sets it."""
    name: ClassVar[str]
    """Its name as an option: what `register` was given, or else the class's, in lower case."""
    code: ClassVar[str]
    """A digest of a plugin's source, as it was when imported; empty for premia's own."""

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        cls.name = cls.__name__.lower()  # until `register` names it
        cls.code = code_digest(cls.__module__)

    @model_validator(mode="wrap")
    @classmethod
    def _from_spec(cls, spec: Any, validate: ValidatorFunctionWrapHandler) -> Any:
        if isinstance(spec, str) or (isinstance(spec, Mapping) and {"name", TARGET} & spec.keys()):
            # The catalog knows the plugins, and so lies above this layer.
            chosen, settings = pkgutil.resolve_name("premia.api.catalog:choose")(cls.group, spec)
            spec = settings if chosen is cls else chosen.model_validate(settings)
        return validate(spec)


C = TypeVar("C", bound=Component)
S = TypeVar("S", bound=Settings)
REGISTRY: defaultdict[str, dict[str, type[Component]]] = defaultdict(dict)
"""Each group's options, by name."""

SECTIONS: dict[str, type[Settings]] = {}
"""The keys of a run that hold settings but have no options, such as `trading`."""


def register(name: str) -> Callable[[type[C]], type[C]]:
    """Make a component the option `name` of its group, as in `model=name`."""

    def add(component: type[C]) -> type[C]:
        taken = REGISTRY[component.group].get(name, component)
        component.name = name
        if taken.__module__ == component.__module__:
            REGISTRY[component.group][name] = component
        elif not _same_file(taken, component):  # `_target_` may import a plugin by another path
            raise ConfigError(f"{component.group}={name} is already given by {taken.__module__}.")
        return component

    return add


def _same_file(first: type, second: type) -> bool:
    files = {getattr(inspect.getmodule(each), "__file__", None) for each in (first, second)}
    return len(files) == 1 and None not in files


def section(key: str) -> Callable[[type[S]], type[S]]:
    """Make a class's fields the run's keys `key.FIELD`, as in `trading.cost`."""

    def add(schema: type[S]) -> type[S]:
        SECTIONS[key] = schema
        return schema

    return add
