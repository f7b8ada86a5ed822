"""The prepared panel: from the cache, or read and transformed."""

from dataclasses import replace

from premia.core.codec import pack, unpack
from premia.core.errors import DataError
from premia.core.fingerprint import digest, library_digest
from premia.core.panel import Panel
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
        stored: Panel = unpack(arrays)
        return stored
    panel = prepare(_loaded(data, seed), features, universe)
    if key() == before:  # else a file changed while it was read
        cache.store(before, pack(panel))
    return panel


def _loaded(source: Source, seed: int) -> Panel:
    panel = source.load(seed)
    if source.simulated != (panel.truth is not None):
        raise DataError(f"data={source.name} must set `simulated` if and only if it gives `truth`.")
    return panel
