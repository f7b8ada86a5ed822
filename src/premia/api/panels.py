"""The prepared panel: from the cache, or read and transformed."""

import json
from dataclasses import asdict, fields, replace

import numpy as np

from premia.core.arrays import Arrays
from premia.core.errors import DataError
from premia.core.fingerprint import digest, library_digest
from premia.core.panel import DataSummary, Panel
from premia.core.services import Cache
from premia.core.source import Source
from premia.data.features import Features
from premia.data.prepare import prepare
from premia.data.universe import Universe


def prepared_panel(
    data: Source | Panel, features: Features, universe: Universe, seed: int, cache: Cache | None
) -> Panel:
    if isinstance(data, Panel):
        return prepare(replace(data, x=data.x.copy()), features, universe)

    def key() -> str:
        return digest(library_digest(), data, features, universe, data.simulated and seed)

    if cache is None or not data.cacheable:
        return prepare(_loaded(data, seed), features, universe)
    before = key()
    if (arrays := cache.load(before)) is not None:
        return _from_arrays(arrays)
    panel = prepare(_loaded(data, seed), features, universe)
    if key() == before:  # else a file changed while it was read
        cache.store(before, _to_arrays(panel))
    return panel


def _loaded(source: Source, seed: int) -> Panel:
    panel = source.load(seed)
    if source.simulated != (panel.truth is not None):
        raise DataError(f"data={source.name} must set `simulated` if and only if it gives `truth`.")
    return panel


def _to_arrays(panel: Panel) -> Arrays:
    values = {field.name: getattr(panel, field.name) for field in fields(panel) if field.init}
    values["summary"] = asdict(panel.summary)
    if panel.asset_names.dtype.kind in "OT":
        values["asset_names"] = np.array(panel.asset_names.tolist())
    arrays = {name: value for name, value in values.items() if isinstance(value, np.ndarray)}
    rest = {name: value for name, value in values.items() if name not in arrays}
    return arrays | {"rest": np.array(json.dumps(rest))}


def _from_arrays(arrays: Arrays) -> Panel:
    values = dict(arrays)
    rest = json.loads(values.pop("rest").item())
    summary = rest.pop("summary")
    rest = {name: tuple(v) if isinstance(v, list) else v for name, v in rest.items()}
    summary = DataSummary(**summary | {"notes": tuple(summary["notes"])})
    return Panel(**values, **rest, summary=summary)  # type: ignore[arg-type]
