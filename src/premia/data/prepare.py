"""From a source's raw panel to the panel that models see. No step looks past a row's month."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from itertools import pairwise

import numpy as np

from premia.core.arrays import Floats, Ints, Mask
from premia.core.choice import Choice
from premia.core.errors import ConfigError, DataError
from premia.core.panel import Panel
from premia.data.derived import chosen_signals, derived_values, with_signals
from premia.data.extremes import extreme_returns, with_training_targets
from premia.data.features import Features, standardize_on_history
from premia.data.intermittent import count_by_column, with_last_values
from premia.data.kept import with_described_columns, with_kept_columns
from premia.data.links import previous_rows, values_at
from premia.data.liveness import liveness_screens
from premia.data.signals import FROM_RETURNS, WARM_UP
from premia.data.summary import noted
from premia.data.threads import thread_map
from premia.data.universe import Universe
from premia.data.vetting import vet

_MANY_DROPPED = 0.05  # a share of the rows that is worth a note, beside its count
_CHUNK = 8192  # rows moved at a time


def prepare(
    raw: Panel, features: Features, universe: Universe, keep: Collection[str] = ()
) -> Panel:
    """Vet, derive, screen and transform. To save memory, `raw.x` is overwritten.

    `keep` names the columns, characteristics or signals whose raw values go to `Panel.columns`.
    """
    if features.interactions and not raw.macro_names:
        raise ConfigError("features.interactions needs macro series. Give them with data.macro.")
    signals = chosen_signals(raw, features.price_signals)
    x = np.require(raw.x, np.float32, ["C", "W"])
    panel = _live(replace(raw, x=x, interactions=features.interactions), universe)
    panel = noted(panel, notes=vet(panel, keep))
    previous = previous_rows(panel)
    panel = with_last_values(panel, previous, features.hold_months)
    panel = _with_history(panel, previous, signals, features, keep)
    start = _first_month(panel, warm_up=bool(set(signals) & set(FROM_RETURNS)))
    macro = standardize_on_history(panel.macro)[start:]
    panel = _after_warm_up(panel, start)
    panel = _passing(panel, universe.screens(panel), f"the screens ({universe}). Loosen universe.*")
    panel = _transformed(with_described_columns(panel), features)
    gaps = {"missing macro values filled with the last known": int(np.isnan(panel.macro).sum())}
    panel = noted(replace(panel, macro=macro, choice=Choice()), counts=gaps)
    return with_training_targets(panel, features)


def _live(panel: Panel, universe: Universe) -> Panel:
    """The panel as it would be without rows that only pad it, and with `ret` in any case."""
    previous = previous_rows(panel)
    returns = values_at(panel.target, previous) if panel.ret is None else panel.ret
    earning = panel.month_of_row[~np.isnan(panel.target)]
    screens = liveness_screens(panel, returns, previous, universe.max_idle_months)
    live = _passing(replace(panel, ret=returns), screens, "as a traded asset. Check the returns")
    if (share := 1 - live.n_rows / panel.n_rows) > _MANY_DROPPED:
        note = f"{share:.0%} of the rows are not used, as they show no trading or no move in price."
        live = noted(live, notes=[note])
    used = np.r_[np.flatnonzero(np.diff(live.offsets)), earning[:1]]
    return live.window(int(used.min()), int(used.max()) + 1)


def _with_history(
    panel: Panel,
    previous: Ints,
    signals: Collection[str],
    features: Features,
    keep: Collection[str],
) -> Panel:
    """Add what comes from past returns, before the universe's screens hide some of them."""
    returns = np.asarray(panel.ret)
    extreme = extreme_returns(returns, values_at(returns, previous), features)
    asked = {name.lower() for name in keep} - {name.lower() for name in panel.names}
    needed = {*signals, *asked, *(["idiovol"] if panel.ivol is None else [])}
    derived = derived_values(panel, np.where(extreme, np.nan, returns), needed)
    if panel.ivol is None:
        panel = replace(panel, ivol=derived["idiovol"])
    panel = with_kept_columns(panel, keep, derived)
    return with_signals(panel, {name: derived[name] for name in signals})


def _first_month(panel: Panel, warm_up: bool) -> int:
    if warm_up and panel.n_months <= WARM_UP:
        raise DataError(
            f"The history is too short: {panel.summary.label or 'the data'} has {panel.n_months} "
            f"months, and price signals alone use up {WARM_UP}. Give a longer history."
        )
    return WARM_UP if warm_up else 0


def _after_warm_up(panel: Panel, start: int) -> Panel:
    dropped = {"rows dropped for the price signals' warm-up": int(panel.offsets[start])}
    return noted(panel.window(start, panel.n_months), counts=dropped)


def _passing(panel: Panel, screens: Iterable[tuple[str, Mask]], what: str) -> Panel:
    """The rows that pass every screen, with a count of those that each one drops."""
    kept = np.ones(panel.n_rows, bool)
    for reason, passing in screens:
        panel = noted(panel, counts={f"rows dropped, {reason}": int((kept & ~passing).sum())})
        kept &= passing
    if not kept.any():
        raise DataError(f"No row passes {what}.")
    if kept.all():
        return panel
    screened = replace(panel, x=panel.x[:, :0]).keep(kept)
    return replace(screened, x=_compacted(panel.x, kept))


def _compacted(x: Floats, kept: Mask) -> Floats:
    """`x[kept]`, within the memory of `x`."""
    rows = np.flatnonzero(kept)
    compact = x[: len(rows)]
    for start in range(0, len(rows), _CHUNK):
        compact[start : start + _CHUNK] = x[rows[start : start + _CHUNK]]
    return compact


def _transformed(panel: Panel, features: Features) -> Panel:
    def transform(bounds: tuple[int, int]) -> Ints:
        x = panel.x[slice(*bounds)]
        np.copyto(x, np.nan, where=np.isinf(x))
        missing = count_by_column(np.isnan(x))
        if x.size:
            result = features.transform(x)
            if np.shape(result) != x.shape or not np.isfinite(result).all():
                raise ConfigError(
                    f"features={features.name} must turn every value into a finite number."
                )
            x[:] = result
        return missing

    missing = np.sum(thread_map(transform, pairwise(panel.offsets)), axis=0)
    shares = dict(zip(panel.names, (missing / max(panel.n_rows, 1)).tolist(), strict=True))
    panel = replace(panel, summary=replace(panel.summary, missing=shares))
    return noted(panel, counts={"missing characteristic values filled": int(missing.sum())})
