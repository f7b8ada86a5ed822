"""`run`: one experiment from Python, with the keys of the command line."""

import re
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import fields, replace
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from premia.api.catalog import Spec, default
from premia.api.experiment import Experiment, Strategies, merged
from premia.api.results import Results
from premia.backtest.cache import DiskCache, WriteBehind
from premia.core.errors import ConfigError
from premia.core.panel import Panel
from premia.core.services import Cache, Progress, no_progress
from premia.core.validation import suggestion
from premia.data.frame import is_frame, panel_from_frame

_KEYS = {*(field.name for field in fields(Experiment)), "trainer"}


def run(
    data: pd.DataFrame | Panel | Spec | None = None,
    *,
    model: Spec | None = None,
    uncertainty: Spec | None = None,
    strategy: Strategies | None = None,
    split: Spec | None = None,
    experiment: str | None = None,
    overrides: Sequence[str] = (),
    cache: Cache | str | PathLike[str] | None = None,
    progress: Progress = no_progress,
    **keys: Any,
) -> Results:
    """Run one experiment. Every key of the command line is a keyword, with the same default.

    Parameters
    ----------
    data
        A frame of pandas or polars, a raw `Panel`, or a source. With a frame, the keys of
        `data=file` are keywords too, such as `returns="excess"` or `factors=...`.
    model, uncertainty, strategy, split, **keys
        A component is an instance, a name, or `{"name": ..., key: value}`. Plugins in `./plugins`
        go by name too. `trading`, `universe` and `sorts` are mappings, and `seed`, `horizon`,
        `workers` and `name` are values.
    experiment, overrides
        As `premia experiment=NAME OVERRIDES`. The keywords are applied on top.
    cache
        A folder that keeps panels, fits and errors for later runs. The command may share it.
    progress
        Called with a stage's name, the steps done and the steps in all.

    Examples
    --------
    >>> from premia import api
    >>> results = api.run("small_market", model="ols", split={"train": 60})
    >>> list(results.coefficients.columns)
    ['fit_date', 'predictor', 'coefficient', 'se']
    """
    frame_keys = {key: keys.pop(key) for key in keys.keys() - _KEYS}
    if frame_keys and not is_frame(data):
        wrong = min(frame_keys)
        raise ConfigError(
            f"There is no setting {wrong} without a DataFrame. {suggestion(wrong, _KEYS)}"
        )
    keys |= {"model": model, "uncertainty": uncertainty, "strategy": strategy, "split": split}
    keys["data"] = None if is_frame(data) else data
    config = _composed([*([f"experiment={experiment}"] if experiment else []), *overrides])
    for key, value in keys.items():
        if value is not None:
            config[key] = merged(config.get(key), value) if key != "strategy" else value
    chosen = Experiment.from_config(config)
    if is_frame(data):
        frame_keys["keep"] = (*_listed(frame_keys.get("keep", ())), *chosen.columns)
        chosen = replace(chosen, data=panel_from_frame(data, **frame_keys))  # type: ignore[arg-type]
    with ExitStack() as stack:
        if isinstance(cache, str | PathLike):
            disk = DiskCache(Path(cache).expanduser().resolve(), default("cache")["max_gb"] * 1e9)
            cache = stack.enter_context(closing(WriteBehind(disk)))
        return chosen.run(cache, progress)


def _composed(overrides: list[str]) -> dict[str, Any]:
    """The keys that the overrides give or change. The rest stay unset, and follow the model."""
    if not overrides:
        return {}
    from premia.api.composition import compose

    config, usual = compose(overrides), compose()
    if config.get("study"):
        raise ConfigError(
            f"{overrides[0]} is a study of many runs. Run it with the premia command."
        )
    typed = {re.split(r"[.=]", override.lstrip("+~"))[0] for override in overrides}
    changed = {key for key in config if key in typed or config[key] != usual.get(key)}
    return {key: config[key] for key in _KEYS & changed}


def _listed(names: str | Sequence[str]) -> Sequence[str]:
    return [names] if isinstance(names, str) else names
