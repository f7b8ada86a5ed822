"""Which signals are derived from past returns, and adding them to the characteristics."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from premia.core.arrays import Floats
from premia.core.errors import ConfigError
from premia.core.factors import STYLES
from premia.core.panel import Panel
from premia.data.signals import DERIVED, FROM_DAILY_ROWS, FROM_RETURNS, market_model, price_signals


def chosen_signals(panel: Panel, wanted: bool | None) -> tuple[str, ...]:
    """The signals to derive, given `features.price_signals`.

    The source's own columns decide, whichever of them are used: leaving one out adds no other.
    """
    choice = panel.choice
    has_own = (
        bool(panel.names) if choice.has_characteristics is None else choice.has_characteristics
    )
    taken = _lower(panel.names)
    offered = [name for name in _derivable(panel) if name not in taken]
    listed = _lower(choice.characteristics or ()) - taken
    if unavailable := sorted((listed & set(DERIVED)) - set(offered)):
        raise ConfigError(
            f"data.characteristics names {', '.join(unavailable)}, which this data cannot give. "
            f"It can give {', '.join(offered)}."
        )
    signals = [name for name in offered if name in listed]
    if signals and wanted is False:
        raise ConfigError(
            f"data.characteristics names {', '.join(signals)}, which features.price_signals=false "
            "does not derive. Drop one of the two."
        )
    by_default = not has_own and choice.characteristics is None
    if not signals and (by_default if wanted is None else wanted):
        # Dollar volume carries the level of the price, which is a predictor only when named.
        unasked = {"dolvol", *(["market_cap"] if has_own else [])}
        unasked |= {name for name, column in FROM_DAILY_ROWS.items() if column in taken}
        signals = [name for name in offered if name not in unasked]
    signals = [name for name in signals if name not in _lower(choice.exclude)]
    if wanted is None and not signals and not panel.names:
        raise ConfigError(
            "No characteristic is left after data.characteristics and data.exclude. Set "
            "features.price_signals=true to derive momentum, volatility and so on from past "
            "returns, or features.price_signals=false to go on with none."
        )
    return tuple(signals)


def derived_values(panel: Panel, returns: Floats, names: Collection[str]) -> dict[str, Floats]:
    """Each of the named signals that the panel can give, for every row."""
    values = {"market_cap": panel.market_cap} if panel.market_cap is not None else {}
    values |= {name: panel.columns[c] for name, c in FROM_DAILY_ROWS.items() if c in panel.columns}
    monthly = set(names) - values.keys()
    if monthly & {"beta", "idiovol"}:
        values = dict(zip(("beta", "idiovol"), market_model(panel, returns), strict=True)) | values
    values |= price_signals(panel, returns, monthly)
    return {name: values[name] for name in names if name in values}


def with_signals(panel: Panel, signals: dict[str, Floats]) -> Panel:
    """The panel with the signals as its last characteristics."""
    if not signals:
        return panel
    columns = [panel.x, *(values[:, None] for values in signals.values())]
    x = np.concatenate(columns, axis=1, dtype=np.float32)
    roles = panel.summary.roles | {", ".join(signals): "price signals, derived"}
    summary = replace(panel.summary, roles=roles)
    return replace(panel, x=x, names=(*panel.names, *signals), summary=summary)


def _derivable(panel: Panel) -> list[str]:
    possible = {*FROM_RETURNS, *(n for n, c in FROM_DAILY_ROWS.items() if c in panel.columns)}
    if panel.market_cap is not None and not _lower(panel.names) & set(STYLES["size"]):
        possible.add("market_cap")
    return [name for name in DERIVED if name in possible]


def _lower(names: Collection[str]) -> set[str]:
    return {name.lower() for name in names}
