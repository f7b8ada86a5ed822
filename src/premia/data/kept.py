"""The raw columns that a prepared panel keeps beside its transformed characteristics."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from premia.core.arrays import Floats
from premia.core.described import described_columns, raw_name
from premia.core.errors import ConfigError
from premia.core.panel import TRADING_COLUMNS, Panel
from premia.core.validation import suggestion

_MARKET_VARIANCE = "svar"  # Welch and Goyal's name; the report describes months by it


def with_kept_columns(panel: Panel, keep: Collection[str], derived: Mapping[str, Floats]) -> Panel:
    """`columns` as asked for: of the source, a characteristic, a role's values or a signal."""
    roles = {name: getattr(panel, name) for name in ("ret", "market_cap", "price", "ivol")}
    known = {name: values for name, values in roles.items() if values is not None}
    known |= {**derived, **dict(zip(panel.names, panel.x.T, strict=True)), **panel.columns}
    spellings = {name.lower(): name for name in known}
    columns = {name: panel.columns[name] for name in TRADING_COLUMNS if name in panel.columns}
    for name in keep:
        if (spelled := name if name in known else spellings.get(name.lower())) is not None:
            columns[name] = known[spelled].copy()  # characteristics are transformed in place
        elif name not in TRADING_COLUMNS:  # those who need one of these say how to give it
            raise ConfigError(f"The data has no column {name}. {suggestion(name, known)}")
    return replace(panel, columns=columns)


def with_described_columns(panel: Panel) -> Panel:
    """Keep, for the report, the values of a few series before any transform."""
    columns = {raw_name(panel.names[c]): panel.x[:, c].copy() for c in described_columns(panel)}
    if _MARKET_VARIANCE in panel.macro_names:
        variance = panel.macro[:, panel.macro_names.index(_MARKET_VARIANCE)]
        columns[raw_name(_MARKET_VARIANCE)] = variance.astype(np.float32)[panel.month_of_row]
    return replace(panel, columns={**panel.columns, **columns})
