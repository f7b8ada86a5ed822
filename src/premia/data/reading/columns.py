"""Which columns are characteristics, judged by their names."""

import re
from collections.abc import Collection, Sequence

from premia.core.errors import ConfigError
from premia.data.reading.cells import holds_numbers
from premia.data.reading.dates import DATE_NAMES
from premia.data.reading.rows import Rows
from premia.data.reading.table import Table, plain

ASSET_NAMES = ("asset", "permno", "id", "asset_id", "stock", "ticker", "symbol", "gvkey", "isin")

_RETURN = r"(ret|rets|return|returns|exret|xret|eret|retx|retrf|retadj)"
_KIND = r"(ex|exc|excess|adj|adjusted|total|tot|raw|log|local|usd|monthly|stock|pct|rf|dl|mth)"
_AHEAD = r"(lead|fwd|forward|next|future|ahead|target|f(?=\d|_ret|ret)|t[p+](?=\d))\d*[a-z]?"

_ROW_INDEX = r"unnamed.*|(index_)?level_\d+|row_?(names?|id|num|number)"
_BOOKKEEPING = {
    "a saved row index": rf"{_ROW_INDEX}|index",
    "a calendar part": "|".join(DATE_NAMES)
    + r"|f?year|yr|yyyy(mmdd)?|mm|day|quarter|f?qtr|week|fyr|fyearq|rdq|.*_date|datadate",
}
_NOT_CHARACTERISTICS = _BOOKKEEPING | {
    "a later return": rf"(.*_)?{_AHEAD}(_.*)?_?{_RETURN}(_.*|\d.*)?"
    + rf"|(.*_)?{_RETURN}(_.*)?_?{_AHEAD}(_.*)?",
    "a return": rf"({_KIND}_?)*{_RETURN}(_?{_KIND})*|dlretx|rf|[ev]wret[dx]|sprtrn",
    "an identifier or a code": "|".join(ASSET_NAMES)
    + r"|.*_(id|code)|l?perm(no|co)|n?cusip\d?|sedol|cik|iid|h?sic(cd|h|\d)?|naics\d?|gics|ff\d\d"
    + r"|(crsp_)?(shrcd|h?exchcd)|exchg|exchange|industry|sector|dlstcd|distcd|nwperm",
}


def is_row_index(name: str) -> bool:
    return bool(re.fullmatch(_ROW_INDEX, plain(name)))


def is_bookkeeping(name: str) -> bool:
    return any(re.fullmatch(pattern, plain(name)) for pattern in _BOOKKEEPING.values())


def named(table: Table, names: Sequence[str], key: str) -> list[str]:
    """The table's own spelling of the columns that a setting names."""
    found = [table.require(name, remedy=f"Correct data.{key}.") for name in names]
    return list(dict.fromkeys(found))


def choose_characteristics(
    rows: Rows, wanted: Sequence[str] | None, exclude: Sequence[str], reserved: Collection[str]
) -> list[str]:
    """The columns that were asked for; by default, all numbers that have no other meaning.

    `reserved` holds the plain names of the source's other columns.
    """
    table, roles = rows.table, rows.ledger.roles
    taken = {n for role, n in rows.names.items() if role not in ("market_cap", "ivol", "price")}
    asked = None if wanted is None else named(table, wanted, "characteristics")
    if (target := rows.names.get("next_ret")) in (asked or ()):
        raise ConfigError(f"data.characteristics lists {target!r}, which is the target. Remove it.")
    excluded = named(table, exclude, "exclude")

    def objection(name: str) -> str | None:
        if name in excluded:
            return "in data.exclude"
        if asked is not None:
            return None if name in asked else "not in data.characteristics"
        if name in taken or plain(name) in reserved:
            return "not a characteristic in this layout"
        for kind, pattern in _NOT_CHARACTERISTICS.items():
            if re.fullmatch(pattern, plain(name)):
                return kind
        return None if holds_numbers(table.head[name]) else "not numbers"

    objections = {name: objection(name) for name in table.names}
    for name, reason in objections.items():
        if reason:
            roles.setdefault(name, f"not used: {reason}")
    return [name for name, reason in objections.items() if not reason]
