"""From a source's raw panel to the panel that models see. No step looks past a row's month."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from premia.core.arrays import MONTH, Floats, Ints, Mask
from premia.core.errors import ConfigError, DataError
from premia.core.panel import Panel
from premia.data.features import Features, standardize_on_history
from premia.data.signals import WARM_UP, market_model, past_returns, price_signals
from premia.data.summary import noted
from premia.data.threads import thread_map
from premia.data.universe import Universe

_CHUNK = 8192  # rows moved at a time


def prepare(raw: Panel, features: Features, universe: Universe) -> Panel:
    """Derive, screen and transform. To save memory, `raw.x` is overwritten."""
    derive = not raw.names if features.price_signals is None else features.price_signals
    if features.interactions and not raw.macro_names:
        raise ConfigError("features.interactions needs macro series. Give them with data.macro.")
    x = np.require(raw.x, np.float32, ["C", "W"])
    panel = replace(raw, x=x, interactions=features.interactions)
    panel = _with_history(panel, derive, features.max_return or np.inf)
    panel = _with_standardized_macro(panel)
    if derive:
        panel = _after_warm_up(panel)
    panel = _screened(panel, universe)
    return _with_training_targets(_transformed(panel, features), features)


def _with_history(panel: Panel, derive: bool, max_return: float) -> Panel:
    """Add what comes from past returns, before any screen hides some of them."""
    if panel.ivol is not None and not derive:
        return panel
    returns = past_returns(panel)
    returns = np.where(returns > max_return, np.nan, returns)
    beta, ivol = market_model(panel, returns)
    if panel.ivol is None:
        panel = replace(panel, ivol=ivol)
    if not derive:
        return panel
    signals = price_signals(panel, returns) | {"beta": beta, "idiovol": ivol}
    if panel.market_cap is not None and not panel.names:
        signals["market_cap"] = panel.market_cap
    taken = {name.lower() for name in panel.names}
    signals = {name: values for name, values in signals.items() if name not in taken}
    columns = [panel.x, *(values[:, None] for values in signals.values())]
    x = np.concatenate(columns, axis=1, dtype=np.float32)
    roles = panel.summary.roles | {", ".join(signals): "price signals, derived"}
    summary = replace(panel.summary, roles=roles)
    return replace(panel, x=x, names=(*panel.names, *signals), summary=summary)


def _with_standardized_macro(panel: Panel) -> Panel:
    gaps = {"missing macro values filled with the last known": int(np.isnan(panel.macro).sum())}
    return noted(replace(panel, macro=standardize_on_history(panel.macro)), counts=gaps)


def _after_warm_up(panel: Panel) -> Panel:
    if panel.n_months <= WARM_UP:
        raise DataError(
            f"The history is too short: {panel.summary.label or 'the data'} has {panel.n_months} "
            f"months, and price signals alone use up {WARM_UP}. Give a longer history."
        )
    dropped = {"rows dropped for the price signals' warm-up": int(panel.offsets[WARM_UP])}
    return noted(panel.window(WARM_UP, panel.n_months), counts=dropped)


def _screened(panel: Panel, universe: Universe) -> Panel:
    kept = np.ones(panel.n_rows, bool)
    for reason, passing in universe.screens(panel):
        panel = noted(panel, counts={f"rows dropped, {reason}": int((kept & ~passing).sum())})
        kept &= passing
    if kept.all():
        return panel
    if not kept.any():
        raise DataError(f"No row passes the screens ({universe}). Loosen universe.*.")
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
        missing: Ints = np.isnan(x).view(np.uint8).sum(axis=0, dtype=np.uint32)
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


def _with_training_targets(panel: Panel, features: Features) -> Panel:
    """Keep returns as earned in `realized`; only what models learn from is ever altered."""
    realized = panel.target if panel.realized is None else panel.realized
    extreme = panel.target > (features.max_return or np.inf)
    target = np.where(extreme, np.nan, panel.target)
    clipped = 0
    for start, stop in pairwise(panel.offsets) if features.winsorize else ():
        month = target[start:stop]
        if not np.isnan(month).all():
            low, high = np.nanquantile(month, [features.winsorize, 1 - features.winsorize])
            clipped += int(((month < low) | (month > high)).sum())
            month.clip(low, high, out=month)
    counts = {
        "rows with no return in the next month": int(np.isnan(realized[: panel.offsets[-2]]).sum()),
        "extreme returns left out of training": int(extreme.sum()),
        "training targets winsorised": clipped,
    }
    notes = [_extreme_note(panel, extreme, features)] if extreme.any() else []
    return noted(replace(panel, target=target, realized=realized), counts=counts, notes=notes)


def _extreme_note(panel: Panel, extreme: Mask, features: Features) -> str:
    row = np.nanargmax(panel.target)
    return (
        f"Extreme returns: {extreme.sum()} above {features.max_return:,.0%} (features.max_return), "
        f"the largest {panel.target[row]:,.0f}x for asset {panel.asset_names[panel.asset[row]]} in "
        f"{panel.months[panel.month_of_row[row]] + MONTH}. Models do not learn from them, but "
        "portfolio returns and scores count them in full. If they are errors, mend the file."
    )
