"""A YAML file and its class give the command line and the Python API the same defaults."""

from importlib.resources import files

import pytest
import yaml
from omegaconf import OmegaConf

from premia.api import Sorts, Trading, Universe
from premia.app.discovery import default_node, load_plugins
from premia.core.component import REGISTRY

load_plugins()
CONF = files("premia.conf")
PAIRS = [
    (group, name)
    for group, options in sorted(REGISTRY.items())
    for name in sorted(options)
    if (CONF / group / f"{name}.yaml").is_file()
]


def resolved(node):
    root = OmegaConf.create({"node": node, "trainer": "the group"})
    return comparable(OmegaConf.to_container(root.node, resolve=True))


def comparable(node):
    """A scalar and a list of that scalar mean the same, as do null and an empty list."""
    if isinstance(node, dict):
        return {key: comparable(value) for key, value in node.items()}
    return node if isinstance(node, list) else [] if node is None else [node]


@pytest.mark.parametrize(("group", "name"), PAIRS)
def test_an_options_file_holds_its_classs_defaults(group, name):
    written = OmegaConf.create((CONF / group / f"{name}.yaml").read_text())
    written.pop("defaults", None)
    assert resolved(written) == resolved(default_node(REGISTRY[group][name]))


@pytest.mark.parametrize("schema", [Sorts, Trading, Universe])
def test_shared_settings_hold_their_classs_defaults(schema):
    key = schema.__name__.lower()
    assert yaml.safe_load((CONF / f"{key}.yaml").read_text()) == {key: schema().model_dump()}
