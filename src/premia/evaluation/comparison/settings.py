"""How runs differ in their settings, and the short labels that follow from that."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from premia.core.labels import flattened, is_plumbing, overridden, placeless, short_name
from premia.evaluation.comparison.trial import Trial
from premia.evaluation.table import MISSING, Table, Unavailable

DEFAULT = "default"
SHORT = 45  # characters in a label
MOST_NAMED = 8  # predictors in a cell


@dataclass(frozen=True)
class Setup:
    """What a run was given. A failed run has this too."""

    name: str | None
    overrides: Sequence[str]
    config: Mapping[str, Any]
    place: str  # tells it from a run with the same settings, as its folder does


def choices(setups: Sequence[Setup]) -> list[dict[str, str]]:
    """For each run, its value of every key that the user varied.

    Those are the overrides that differ or, for runs made without any, the settings that differ.
    """
    typed = [overridden(setup.overrides) for setup in setups]
    configs = [_settings(setup.config) for setup in setups]
    keys = dict.fromkeys(key for own in typed for key in own)
    by_overrides = _varying(
        [
            {key: own.get(key, config.get(key, DEFAULT)) for key in keys}
            for own, config in zip(typed, configs, strict=True)
        ]
    )
    by_config = _differing_settings(configs)
    return by_overrides if _kinds(by_overrides) >= _kinds(by_config) else by_config


def labels(setups: Sequence[Setup]) -> list[str]:
    """Each run's `name`, or else the choices that set it apart. No two labels are the same."""
    found = _descriptions(setups)
    for name in filter(None, {setup.name for setup in setups}):
        positions = [position for position, setup in enumerate(setups) if setup.name == name]
        among_namesakes = _descriptions([setups[position] for position in positions])
        for position, own in zip(positions, among_namesakes, strict=True):
            found[position] = f"{name} {own}" if len(set(among_namesakes)) > 1 else name
    counts = Counter(found)
    return [
        label if counts[label] == 1 else f"{label} ({setup.place})"
        for label, setup in zip(found, setups, strict=True)
    ]


def differences_table(trials: Sequence[Trial]) -> Table:
    """Every setting in which the runs differ, and the predictors that only some of them had."""
    title = "What differs between the runs"
    frame = pd.DataFrame(_differing_settings([_settings(t.record.config) for t in trials]))
    for key in frame:
        short = frame[key].map(lambda value, key=key: placeless(key, value))
        if short.nunique() == frame[key].nunique():  # else only their folders tell two files apart
            frame[key] = short.replace(DEFAULT, MISSING)
    frame = frame.assign(**_predictor_columns([trial.record.predictors for trial in trials]))
    if frame.empty:
        raise Unavailable(title, "they have the same settings and predictors")
    frame.insert(0, "Run", [trial.label for trial in trials], allow_duplicates=True)
    note = "The settings that come with a choice of component are shown only where they vary."
    return Table("compare_differences", title, frame, note)


def _descriptions(setups: Sequence[Setup]) -> list[str]:
    """While they are long, the longest choice goes that no run needs to stand apart."""
    chosen = choices(setups)
    lengths = {key: max(len(f"{key}={own[key]}") for own in chosen) for key in chosen[0]}
    found = list(map(_described, setups, chosen))
    for key in sorted(lengths, key=lengths.__getitem__, reverse=True):
        if max(map(len, found)) <= SHORT:
            break
        fewer = [{k: value for k, value in own.items() if k != key} for own in chosen]
        shorter = list(map(_described, setups, fewer))
        if len(set(shorter)) >= len(set(found)):
            chosen, found = fewer, shorter
    return found


def _described(setup: Setup, chosen: Mapping[str, str]) -> str:
    """The choices that were typed for the run or, if there are none, the defaults that it kept."""
    typed = overridden(setup.overrides)
    own = {key: value for key, value in chosen.items() if key in typed}
    own = own or {key: value for key, value in chosen.items() if value != DEFAULT}
    return short_name(own) or ("the shared settings" if typed else "the defaults")


def _predictor_columns(predictors: Sequence[Sequence[str]]) -> dict[str, list[Any]]:
    known = [set(own) for own in predictors if own]  # the first release recorded none
    if not known or set.intersection(*known) == set.union(*known):
        return {}
    common, every = set.intersection(*known), set.union(*known)
    return {
        "Predictors": [str(len(own) or MISSING) for own in predictors],
        "With": [_listed(set(own) - common) if own else MISSING for own in predictors],
        "Without": [_listed(every - set(own)) if own else MISSING for own in predictors],
    }


def _listed(names: set[str]) -> str:
    more = f" and {len(names) - MOST_NAMED} more" if len(names) > MOST_NAMED else ""
    return ", ".join(sorted(names)[:MOST_NAMED]) + more


def _settings(config: Mapping[str, Any]) -> dict[str, str]:
    """Flat and as text, with a component's name under its group's key, as it is typed."""
    flat = {key: value for key, value in flattened(config).items() if not is_plumbing(key)}
    strategies = config.get("strategy")
    if isinstance(strategies, Mapping) and "name" not in strategies:  # several, each by its name
        for name in strategies:
            if flat.get(f"strategy.{name}.name") == name:
                del flat[f"strategy.{name}.name"]
        flat["strategy"] = list(strategies)
    return {key.removesuffix(".name"): _as_typed(value) for key, value in flat.items()}


def _as_typed(value: Any) -> str:
    if isinstance(value, list | tuple):
        items = ",".join(map(_as_typed, value))
        return items if len(value) == 1 else f"[{items}]"
    if isinstance(value, bool) or value is None:
        return {True: "true", False: "false", None: "null"}[value]
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def _differing_settings(configs: Sequence[Mapping[str, str]]) -> list[dict[str, str]]:
    """A component's setting counts only if it differs between runs of that same component."""
    values: dict[tuple[str, str | None], set[str]] = {}
    for config in configs:
        for key, value in config.items():
            group = key.rpartition(".")[0]
            values.setdefault((key, config.get(group)), set()).add(value)
    keys = dict.fromkeys(key for (key, _), found in values.items() if len(found) > 1)
    return [{key: config.get(key, DEFAULT) for key in keys} for config in configs]


def _varying(rows: Sequence[Mapping[str, str]]) -> list[dict[str, str]]:
    keys = [key for key in rows[0] if len({row[key] for row in rows}) > 1]
    return [{key: row[key] for key in keys} for row in rows]


def _kinds(rows: Sequence[Mapping[str, str]]) -> int:
    return len({tuple(row.values()) for row in rows})
