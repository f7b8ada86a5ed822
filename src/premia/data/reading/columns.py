"""Which columns cannot be characteristics, judged by their names."""

import re
from collections.abc import Collection, Sequence

from premia.core.errors import ConfigError
from premia.core.validation import suggestion
from premia.data.options import PredictorOptions
from premia.data.reading.rows import KEPT, Rows
from premia.data.signals import DERIVED
from premia.data.tables.cells import holds_numbers
from premia.data.tables.dates import DATE_NAMES
from premia.data.tables.formats import FILE_NAME
from premia.data.tables.table import InputTable, plain

ASSET_NAMES = (
    *("asset", "permno", "id", "asset_id", "stock", "stock_id", "ticker", "symbol", "gvkey"),
    *("isin", "sedol", "cusip", "ric", "secid", "ts_code", "stkcd", "instrument"),
)
PRICE_LEVEL = "a price's level (list it in data.characteristics to use it)"
EXCLUDED_SERIES = "not used: a macro series in data.exclude"
# The roles whose columns predict as well.
DESCRIPTIVE = ("market_cap", "ivol", "price", "dollar_volume", "daily_volatility", "spread")

_RETURN = r"(ret|rets|return|returns|exret|xret|eret|retx|retrf|retadj)"
_KIND = r"(ex|exc|excess|adj|adjusted|total|tot|raw|log|local|usd|monthly|stock|pct|rf|dl|mth|wins)"
_AHEAD = r"(lead|fwd|forward|next|future|ahead|target|f(?=\d|_ret|ret)|t[p+](?=\d))\d*[a-z]?"
_QUOTE = r"(price|prc|close|open|high|low|last|bid|ask|bidlo|askhi|vwap)"
_OF_QUOTE = r"(adj|adjusted|unadj|raw|alt|mth|dly|prev|lag\d*|log|ln|abs|px|local|usd|split)"

_ROW_INDEX = r"unnamed.*|(index_)?level_\d+|row_?(names?|id|num|number)"
_BOOKKEEPING = {
    "a saved row index": rf"{_ROW_INDEX}|index|{plain(FILE_NAME)}",
    "a calendar part": "|".join(DATE_NAMES)
    + r"|f?year|yr|yyyy(mmdd)?|mm|day|quarter|f?qtr|week|fyr|fyearq|rdq|.*_date|datadate"
    + r"|(name|sec|shr|mth|dis|dl|altprc|dclr|next|pay|rcrd).*dt",
}
_NOT_CHARACTERISTICS = _BOOKKEEPING | {
    "a later return": rf"(.*_)?{_AHEAD}(_.*)?_?{_RETURN}(_.*|\d.*)?"
    + rf"|(.*_)?{_RETURN}(_.*)?_?{_AHEAD}(_.*)?",
    "a return": rf"({_KIND}_?)*{_RETURN}(_?{_KIND})*|dlretx|dlyretx?|rf|[ev]wret[dx]|sprtrn",
    "an adjustment factor, which later events set": r".*fac(pr|shr)|adjfct|ajex[a-z]*|trf[dm]"
    + r"|(cum_?)?(adj|adjustment|split)_?(factor|ratio|coefficient)|stock_splits",
    "a delisting or a distribution": r"dl(amt|prc|stcd)|(dis)?divamt|dividends|capital_gains"
    + r"|dis(tcd|seqnbr|permno|permco)|mthdiscnt|acperm|accomp|nwperm",
    "an identifier or a code": "|".join(ASSET_NAMES)
    + r"|.*_(id|code)|l?perm(no|co)|(n|hdr)?cusip\d?|cik|iid|h?sic(cd|h|\d|mg|ig)?|naics\d?|gics"
    + r"|ff\d\d|(crsp_)?(shrcd|h?exchcd)|hexcd|exchg|exchange|icbindustry|(nasd)?(issuno|compno)"
    + r"|.*flg|trtscd|nmsind|nsdinx|mthprcvolmisscnt",
}


def is_row_index(name: str) -> bool:
    """Whether this is how pandas or R name the row numbers that they save."""
    return bool(re.fullmatch(_ROW_INDEX, plain(name)))


def is_bookkeeping(name: str) -> bool:
    """Whether the name is that of a row number or a part of a date."""
    return any(re.fullmatch(pattern, plain(name)) for pattern in _BOOKKEEPING.values())


def named(
    table: InputTable, names: Sequence[str], key: str, added: Collection[str] = ()
) -> list[str]:
    """The table's own spelling of the columns that a setting names; derived ones may be absent."""
    absent = {name.lower() for name in (*DERIVED, *added)}
    present = [name for name in names if name.lower() not in absent or table.find(name)]
    return list(dict.fromkeys(table.require(n, remedy=f"Correct data.{key}.") for n in present))


def excluded(
    table: InputTable, selection: PredictorOptions, added: Collection[str] = ()
) -> list[str]:
    """The table's columns that `exclude` names. The macro files must have been read."""
    return named(table, selection.exclude, "exclude", [*added, *_excluded_series(table, selection)])


def require_derived(table: InputTable, selection: PredictorOptions) -> None:
    """For a table without characteristics: only signals and macro series can be named."""
    series = _excluded_series(table, selection)
    left_out = [name for name in selection.exclude if name not in series]
    for key, names in {"characteristics": selection.characteristics, "exclude": left_out}.items():
        if unknown := [name for name in names or () if name.lower() not in DERIVED]:
            raise ConfigError(
                f"data.{key} names {unknown[0]}, which is no predictor of {table.label}. "
                f"{suggestion(unknown[0], DERIVED)}"
            )


def _excluded_series(table: InputTable, selection: PredictorOptions) -> list[str]:
    series = {plain(name) for name, role in table.ledger.roles.items() if role == EXCLUDED_SERIES}
    return [name for name in selection.exclude if plain(name) in series]


def objection(rows: Rows, name: str, reserved: Collection[str], prices: bool) -> str | None:
    """Why a column is no characteristic unless it is asked for, if there is a reason.

    `reserved` holds the plain names of the source's other columns. With `prices`, the source's
    prices are as they were quoted, and may predict.
    """
    roles = {role for role, column in rows.names.items() if column == name}
    is_quote = re.fullmatch(rf"({_OF_QUOTE}_?)*{_QUOTE}(_?({_OF_QUOTE}|{_QUOTE}))*", plain(name))
    if not prices and (is_quote or "price" in roles):
        return PRICE_LEVEL
    if (
        any(r not in DESCRIPTIVE and not r.startswith(KEPT) for r in roles)
        or plain(name) in reserved
    ):
        return "not a characteristic in this layout"
    target = rows.names.get("next_ret", "")
    if re.search(r"\d", target) and re.sub(r"\d+", "1", name) == re.sub(r"\d+", "1", target):
        return "the target at another horizon"
    for kind, pattern in _NOT_CHARACTERISTICS.items():
        if re.fullmatch(pattern, plain(name)):
            return kind
    cells = rows.table.head[name]
    if (
        plain(name) in ("industry", "sector")
        and not cells.cast(str).str.contains(r"[.,]\d*[1-9]").any()
    ):
        return "an identifier or a code"
    return None if holds_numbers(cells) else "not numbers"
