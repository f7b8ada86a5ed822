"""Settings as the plain values of a config: what a YAML file for each class would hold."""

from collections.abc import Mapping
from typing import Any

from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

from premia.core.component import REGISTRY, TARGET, Component, Settings

MISSING = "???"  # OmegaConf's mark of a value that must be given


def option_node(component: type[Component]) -> dict[str, Any]:
    """The config that `group=name` selects."""
    return {"name": component.name, **defaults(component)}


def defaults(schema: type[Settings]) -> dict[str, Any]:
    """Each field's default."""
    return {key: _default(field) for key, field in schema.model_fields.items()}


def plain(value: Any) -> Any:
    """`value` as JSON's types, each component in it with the name or class that rebuilds it."""
    if isinstance(value, Settings):
        return _identity(value) | plain(dict(value))
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return to_jsonable_python(value, fallback=repr)


def _default(field: FieldInfo) -> Any:
    if field.is_required():
        return MISSING
    return plain(field.get_default(call_default_factory=True, validated_data={}))


def _identity(settings: Settings) -> dict[str, Any]:
    if not isinstance(settings, Component):
        return {}
    component = type(settings)
    if REGISTRY[component.group].get(component.name) is component:
        return {"name": component.name}
    return {TARGET: f"{component.__module__}.{component.__qualname__}"}
