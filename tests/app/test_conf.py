"""The command line and the Python API read each default in the same place."""

import pydoc

import pytest

from premia.api import ConfigError, Experiment, Many, Model, Network, build
from premia.api.catalog import linked, presets
from premia.api.discovery import load_plugins
from premia.api.nodes import plain
from premia.app.config import compose
from premia.core.component import REGISTRY, SECTIONS
from premia.core.descriptions import descriptions

load_plugins()
GROUPS = sorted(REGISTRY)


def test_every_group_has_a_folder():
    assert [group for group in GROUPS if not presets(group)] == []


def test_every_option_and_setting_is_described_in_its_help():
    options = [option for group in GROUPS for option in REGISTRY[group].values()]
    undescribed = []
    for schema in [*options, *SECTIONS.values()]:
        shown = pydoc.getdoc(schema)  # what help() prints
        if not shown.partition("Attributes\n---")[0].strip():
            undescribed.append(schema.__name__)
        for key, description in descriptions(schema).items():
            if not description or description.splitlines()[0] not in shown:
                undescribed.append(f"{schema.__name__}.{key}")
    assert undescribed == []


@pytest.mark.parametrize("group", sorted({*GROUPS, "trainer"} - {"tracker"}))
def test_a_preset_is_the_same_on_the_command_line_and_in_python(group):
    for name in presets(group):
        node = compose([f"{group}={name}"])[group]
        node = next(iter(node.values())) if group == "strategy" else node
        assert plain(build(group, node)) == plain(build(group, name))


def test_a_plugins_own_split_and_strategies_reach_the_command_line(plugin):
    brought = (
        '    default_split = {"name": "rolling", "train": 30}\n'
        '    extra_strategies = ("equal_weight",)\n'
    )
    plugin.write_text(plugin.read_text().replace("(Model):\n", f"(Model):\n{brought}"))
    command = Experiment.from_config(compose(["model=mine"]))
    python = Experiment.from_config({"model": "mine"})
    assert (command.split.name, command.split.train) == ("rolling", 30)
    assert plain(command.split) == plain(python.split)
    assert plain(command.strategy) == plain(python.strategy)
    assert compose(["model=mine", "split=expanding"])["split"]["train"] == 84


class Pair(Model):
    members: Many[Model]

    def fit(self, window):
        raise NotImplementedError


def test_components_nest_by_name_mapping_and_target():
    target = {"_target_": "premia.models.linear.Ridge", "l2": 3}
    pair = Pair(members=["ols", {"name": "lasso", "l1": 0.5}, target, "ipca"])
    assert [member.name for member in pair.members] == ["ols", "lasso", "ridge", "ipca"]
    assert (pair.members[1].l1, pair.members[2].l2) == ((0.5,), (3,))
    assert plain(Pair(members=plain(pair)["members"])) == plain(pair)
    with pytest.raises(ConfigError, match="Did you mean lasso"):
        Pair(members=["laso"])
    with pytest.raises(ConfigError, match="not a class of premia's group model"):
        build("model", {"_target_": "os.system"})


def test_an_unset_field_follows_its_key_even_when_nested():
    confident = build("strategy", {"name": "confident_hl", "confidence": "precision"})
    own = build("strategy", {"name": "matching_hl", "confidence": "relative"})
    strategies = {"confident_hl": confident, "low": build("strategy", "low_confident_hl"), "m": own}
    parts = {"trainer": build("trainer", "gpu"), "model": Pair(members="nn1")}
    parts = linked(parts | {"strategy": strategies})
    measures = [rule.confidence for rule in parts["strategy"].values()]
    assert measures == ["precision", "precision", "relative"]
    (member,) = parts["model"].members
    assert isinstance(member, Network)
    assert member.trainer.accelerator == "gpu"
