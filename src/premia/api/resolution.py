"""A composed config as plain values, holding what the command line chose and nothing else.

Hydra merges every file and override into one tree. Left at that, a list of models would be one
model, and an experiment's settings for a strategy would bring back a strategy that was not chosen.
"""

from collections.abc import Iterator, Sequence
from typing import Any, cast

from hydra.core.override_parser.types import Override
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from premia.api.catalog import choose, run_keys
from premia.api.nodes import MISSING, defaults
from premia.api.overrides import parse
from premia.core.component import REGISTRY, TARGET
from premia.core.errors import ConfigError
from premia.core.validation import UnknownSetting, suggestion


def resolve(config: DictConfig, overrides: Sequence[str]) -> dict[str, Any]:
    """A job's config without its `hydra` node, and with every `${...}` filled in."""
    return settled(interpolated(config), overrides)


def interpolated(config: DictConfig) -> dict[str, Any]:
    """The config as Hydra merged it."""
    job = OmegaConf.masked_copy(config, [str(key) for key in config if key != "hydra"])
    try:
        return cast(dict[str, Any], OmegaConf.to_container(job, resolve=True))
    except OmegaConfBaseException as error:
        raise ConfigError(str(error)) from error


def settled(merged: dict[str, Any], overrides: Sequence[str]) -> dict[str, Any]:
    """What is left of the `merged` config once the `overrides` have had the last word."""
    parsed = parse(overrides)
    given = [override.key_or_group for override in parsed]
    if unknown := [key for key in merged if key not in run_keys()]:
        raise UnknownSetting(
            f"There is no setting {unknown[0]}. {suggestion(unknown[0], run_keys())}"
        )
    for override in parsed:
        _refuse_merged_options(override)
        _refuse_no_option(override)
    config = dict(merged)
    if isinstance(config.get("strategy"), dict):
        config["strategy"] = {
            name: _retargeted("strategy", f"strategy.{name}", node, given)
            for name, node in _chosen_strategies(config["strategy"], parsed).items()
        }
    for group in (config.keys() & REGISTRY.keys()) - {"strategy"}:
        config[group] = _retargeted(group, group, config[group], given)
    if missing := list(_missing(config)):
        raise ConfigError(f"Set {' and '.join(f'{key}=...' for key in missing)}")
    return config


def _refuse_merged_options(override: Override) -> None:
    group, options = override.key_or_group, override.value()
    single = group in {*REGISTRY, "trainer"} - {"strategy"}
    if single and isinstance(options, list) and len(options) > 1:
        listed = ",".join(map(str, options))
        advice = f"For a job with each: premia -m {group}={listed}"
        if group == "model":
            advice += f"\nTo combine them: premia model=ensemble 'model.members=[{listed}]'"
        raise ConfigError(f"A run has one {group}, not [{listed}].\n{advice}")


def _refuse_no_option(override: Override) -> None:
    """In Python an absent group takes its default, which is not what `strategy=[]` asks for."""
    group = override.key_or_group
    needed = group in REGISTRY.keys() - {"study", "tracker"}
    if needed and (override.is_delete() or override.value() == []):
        raise ConfigError(f"{override.input_line} leaves the run without a {group}. Choose one.")


def _chosen_strategies(merged: dict[str, Any], parsed: list[Override]) -> dict[str, Any]:
    """The portfolios that `strategy=` lists, and any that other overrides spell out."""
    merged = {name: node for name, node in merged.items() if node is not None}
    keys = [override.key_or_group.split(".") for override in parsed]
    touched = {key[1] for key in keys if key[0] == "strategy" and len(key) > 1}
    lists = [o.value() for o in parsed if o.key_or_group == "strategy" and not o.is_delete()]
    if lists and isinstance(lists[-1], str | list):
        chosen = {lists[-1]} if isinstance(lists[-1], str) else set(lists[-1])
        if chosen <= merged.keys():
            merged = {name: node for name, node in merged.items() if name in chosen | touched}
        else:  # a preset's portfolio bears the name of the option on which it builds
            merged = {k: node for k, node in merged.items() if _is_whole(node) or k in touched}
        if len(merged) < len(chosen):
            raise ConfigError(
                f"Two of strategy=[{','.join(sorted(chosen))}] set the same portfolio. Name "
                "a second one, as in '+strategy.mine={name:robust,net:1}'."
            )
    for name in (name for name, node in merged.items() if not _is_whole(node)):
        whole = [other for other, node in merged.items() if _is_whole(node)]
        raise UnknownSetting(
            f"strategy.{name} is set, but {name} is not among the run's strategies "
            f"({', '.join(whole)}). Choose it, as in 'strategy=[{','.join([*whole[:1], name])}]'."
        )
    return merged


def _is_whole(node: Any) -> bool:
    return not isinstance(node, dict) or "name" in node or TARGET in node


def _retargeted(group: str, prefix: str, node: Any, given: list[str]) -> Any:
    """With `model._target_=...`, the defaults of the option that it replaces are dropped."""
    if not (isinstance(node, dict) and TARGET in node and node.get("name") in REGISTRY[group]):
        return node
    replaced = REGISTRY[group][node["name"]]
    left_over = defaults(replaced) | {"name": node["name"]}
    fields = choose(group, node)[0].model_fields
    return {
        key: value
        for key, value in node.items()
        if f"{prefix}.{key}" in given
        or key not in left_over
        or (key in fields and value != left_over[key])
    }


def _missing(values: dict[str, Any], prefix: str = "") -> Iterator[str]:
    for key, value in values.items():
        if isinstance(value, dict):
            yield from _missing(value, f"{prefix}{key}.")
        elif value == MISSING:
            yield f"{prefix}{key}"
