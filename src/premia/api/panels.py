"""The prepared panel: from the cache, or read and transformed."""

from collections.abc import Collection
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
    data: Source | Panel,
    features: Features,
    universe: Universe,
    seed: int,
    cache: Cache | None,
    keep: Collection[str] = (),
) -> Panel:
    """The panel that models see, with the raw values of the `keep` columns in `Panel.columns`."""
    keep = sorted(set(keep))
    if isinstance(data, Panel):
        return prepare(replace(data, x=data.x.copy()), features, universe, keep)
    source = data.keeping(keep)

    def key() -> str:
        return digest(library_digest(), source, features, universe, keep, source.simulated and seed)

    if cache is None or not source.cacheable:
        return prepare(_loaded(source, seed), features, universe, keep)
    before = key()
    if (arrays := cache.load(before)) is not None:
        stored: Panel = unpack(arrays)
        return stored
    panel = prepare(_loaded(source, seed), features, universe, keep)
    if key() == before:  # else a file changed while it was read
        cache.store(before, pack(panel))
    return panel


def _loaded(source: Source, seed: int) -> Panel:
    panel = source.load(seed)
    if source.simulated != (panel.truth is not None):
        raise DataError(f"data={source.name} must set `simulated` if and only if it gives `truth`.")
    trusted = tuple(dict.fromkeys((*panel.choice.trusted, *source.trusted)))
    return replace(panel, choice=replace(panel.choice, trusted=trusted))
