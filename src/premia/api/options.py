"""Makes every registered class an option that Hydra can see, with the class's defaults."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from hydra.core.config_store import ConfigStore

from premia.api.catalog import default, presets
from premia.api.discovery import load_plugins
from premia.api.nodes import defaults, option_node
from premia.core.component import REGISTRY, SECTIONS, Component, Settings, followed_key
from premia.core.model import Model

SECTION_GROUP = "settings"  # holds each section's defaults, which conf/config.yaml lists

_stored: dict[tuple[str, str], dict[str, Any]] = {}  # by group and name


def store_options(folders: Sequence[Path] = ()) -> None:
    """Bring Hydra's store in line with the registry, plugins included.

    A file in one of the user's config `folders` takes the place of the option of its name.
    """
    load_plugins()
    store = ConfigStore.instance()
    nodes = {
        (group, name): node
        for group, name, node in _nodes()
        if not any((folder / group / f"{name}.yaml").is_file() for folder in folders)
    }
    for group, name in _stored.keys() - nodes.keys():
        del _stored[group, name], store.repo[group][f"{name}.yaml"]
    for (group, name), node in nodes.items():
        if _stored.get((group, name)) != node:
            store.store(name, node, group, name if group == SECTION_GROUP else None, "premia")
            _stored[group, name] = node


def _nodes() -> Iterator[tuple[str, str, dict[str, Any]]]:
    for key, schema in SECTIONS.items():
        yield SECTION_GROUP, key, _with_links(defaults(schema), schema)
    for group, options in list(REGISTRY.items()):
        for name, component in options.items():
            node = _with_links(option_node(component), component)
            if issubclass(component, Model):
                if split := _own_split(component):
                    yield "split", _split_name(component), split
                node |= _brought_by(component)
            yield group, name, {name: node} if group == "strategy" else node


def _with_links(node: dict[str, Any], schema: type[Settings]) -> dict[str, Any]:
    """A `SameAs` field becomes an interpolation, so that the config shows the value it takes."""
    for key, field in schema.model_fields.items():
        if followed := followed_key(field):
            scalar = not isinstance(node[key], dict | list)
            otherwise = "null" if node[key] is None else node[key]
            node[key] = f"${{oc.select:{followed},{otherwise}}}" if scalar else f"${{{followed}}}"
    return node


def _brought_by(model: type[Model]) -> dict[str, Any]:
    """A defaults list that selects the model's own split and strategies."""
    chosen: dict[str, Any] = {}
    if _own_split(model):
        chosen["split"] = _split_name(model)
    if model.extra_strategies:
        chosen["strategy"] = [*default("strategy"), *model.extra_strategies]
    overrides = [{f"override /{group}@_global_.{group}": chosen[group]} for group in chosen]
    return {"defaults": overrides} if overrides else {}


def _own_split(model: type[Model]) -> dict[str, Any] | None:
    """The option of `split` that holds the model's `default_split`, if that is not the usual."""
    changes = dict(model.default_split)
    base = changes.pop("name", default("split"))
    if base == default("split") and not changes:
        return None
    return {"defaults": [base, "_self_"], **changes}


def _split_name(model: type[Component]) -> str:
    taken = model.name in REGISTRY["split"] or model.name in presets("split")
    return f"of_{model.name}" if taken else model.name
