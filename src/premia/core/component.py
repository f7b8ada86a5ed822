"""Components: frozen, validated settings with behaviour, registered by group and name."""

import itertools
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from premia.core.errors import ConfigError
from premia.core.fingerprint import code_digest

T = TypeVar("T")
_SEARCHED = object()


def _as_sequence(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else (value,)


def _existing(path: Path) -> Path:
    path = path.expanduser().resolve()
    if not path.is_file():
        raise ValueError(f"there is no file {path}")
    return path


Many = Annotated[tuple[T, ...], BeforeValidator(_as_sequence)]
"""One value or a list of them, held as a tuple."""

Grid = Annotated[tuple[T, ...], BeforeValidator(_as_sequence), Field(min_length=1), _SEARCHED]
"""A hyperparameter: a scalar is fixed, a list is searched. See `Settings.candidates`."""

File = Annotated[Path, AfterValidator(_existing)]
"""An input file. Its content keys the cache."""


class Settings(BaseModel):
    """A typed config schema. The fields are the config keys; unknown keys are refused."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    def grid(self) -> dict[str, tuple[Any, ...]]:
        """The values of each `Grid` field."""
        fields = type(self).model_fields
        return {key: getattr(self, key) for key in fields if _SEARCHED in fields[key].metadata}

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
    """An option of a config group."""

    group: ClassVar[str]
    name: ClassVar[str]
    code: ClassVar[str]  # a digest of a plugin's source, as it was when imported

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        cls.name = cls.__name__.lower()  # until `register` names it
        cls.code = code_digest(cls.__module__)


C = TypeVar("C", bound=Component)
REGISTRY: defaultdict[str, dict[str, type[Component]]] = defaultdict(dict)


def register(name: str) -> Callable[[type[C]], type[C]]:
    """Make a component the option `name` of its group, as in `model=name`."""

    def add(component: type[C]) -> type[C]:
        taken = REGISTRY[component.group].get(name, component)
        if taken.__module__ != component.__module__:
            raise ConfigError(f"{component.group}={name} is already given by {taken.__module__}.")
        component.name = name
        REGISTRY[component.group][name] = component
        return component

    return add
