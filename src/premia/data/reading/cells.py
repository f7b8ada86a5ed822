"""Reading cells as numbers or as labels."""

from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from premia.core.arrays import Floats
from premia.data.reading.table import Table

Cells: TypeAlias = pa.Array | pa.ChunkedArray

_MISSING = r"^(|-|na|n/a|#n/a|<na>|nan|null|none|\.[a-z]?)$"
_LETTER_CODE = r"^[a-z]$"
_NUMBER = r"^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity)$"
_NUMBER_LIKE = (
    r"^(true|false|[-+(\x{2212}$€£ ]*[.,]?\d[\d.,'\s\x{a0}\x{202f}]*(e[-+]?\d+)?[ %)$€£]*)$"
)


def _is_text(cells: Cells) -> bool:
    return cells.type in (pa.string(), pa.large_string(), pa.string_view())


def _is_numeric(cells: Cells) -> bool:
    kinds = (pa.types.is_floating, pa.types.is_integer, pa.types.is_boolean, pa.types.is_decimal)
    return any(is_kind(cells.type) for is_kind in (*kinds, pa.types.is_null))


def decoded(cells: Cells) -> Cells:
    return cells.cast(cells.type.value_type) if pa.types.is_dictionary(cells.type) else cells


def _tidy(cells: Cells, missing: str = _MISSING) -> Cells:
    """Lower-case text without padding, and null for each way of writing a missing value."""
    text = pc.utf8_lower(pc.utf8_trim_whitespace(cells.cast(pa.large_string())))
    return pc.if_else(pc.match_substring_regex(text, missing), None, text)


def holds_numbers(cells: Cells) -> bool:
    """Whether this is a column of numbers, although most of its cells may be faulty."""
    cells = decoded(cells)
    if not _is_text(cells):
        return _is_numeric(cells)
    text = _tidy(cells).drop_null()
    numeric = pc.sum(pc.match_substring_regex(text, _NUMBER_LIKE), min_count=0).as_py()
    return bool(10 * numeric >= len(text))


def numbers(table: Table, name: str, cells: Cells, start: int = 0, coded: bool = False) -> Floats:
    """NaN where missing. `cells` begin at row `start`; if `coded`, a lone letter means missing."""
    cells = decoded(cells)
    if _is_text(cells):
        cells = _parse(table, name, cells, start, coded)
    elif not _is_numeric(cells):
        raise table.fault(name, start, f"it holds {cells.type}, not numbers. Name another column.")
    elif cells.type != pa.float32():
        cells = cells.cast(pa.float64(), safe=False)
    values: Floats = cells.to_numpy(zero_copy_only=False)
    return values


def _parse(table: Table, name: str, cells: Cells, start: int, coded: bool) -> Cells:
    if not table.decimal_comma:
        try:
            return pc.if_else(pc.equal(cells, "NA"), None, cells).cast(pa.float64())
        except pa.ArrowException:
            pass  # not every cell is a plain number
    text = _tidy(cells, f"{_MISSING}|{_LETTER_CODE}" if coded else _MISSING)
    percent = pc.ends_with(text, "%")
    for old, new in (("^true$", "1"), ("^false$", "0"), ("\u2212", "-"), (r"\s*%$", "")):
        text = pc.replace_substring_regex(text, old, new)
    mark, group = (
        (",", r"[.' \x{a0}\x{202f}]") if table.decimal_comma else (".", r"[,' \x{a0}\x{202f}]")
    )
    grouped = pc.match_substring_regex(
        text, rf"^[-+]?[1-9]\d{{0,2}}({group}\d{{3}})+([{mark}]\d*)?$"
    )
    text = pc.if_else(grouped, pc.replace_substring_regex(text, group, ""), text)
    stray = pc.match_substring_regex(text, group)
    text = pc.replace_substring(text, mark, ".")
    faulty = pc.or_(stray, pc.invert(pc.match_substring_regex(text, _NUMBER)))
    if (row := pc.index(faulty, True).as_py()) >= 0:
        raise table.fault(
            name,
            start + row,
            f"{cells[row].as_py()!r} is not a number (the file's decimal mark is {mark!r}). "
            "Correct or empty the cell, or leave the column out with data.exclude.",
        )
    return pc.divide(text.cast(pa.float64()), pc.if_else(percent, 100.0, 1.0))


def labels(cells: pa.Array) -> pd.Categorical:
    """Identifiers or categories, sorted; whole numbers where nothing is lost by it.

    Only an empty cell is missing, since NA is a ticker, and leading zeros stay.
    """
    encoded = decoded(cells).dictionary_encode()
    text = pd.Series([str(value) for value in encoded.dictionary.to_pylist()], dtype="string")
    text = text.str.strip().str.normalize("NFC").str.replace(r"^(\d+)\.0$", r"\1", regex=True)
    text = text.mask(text.isin(["", "nan"]))
    whole = text.dropna().str.fullmatch(r"0|-?[1-9][0-9]{0,17}").all()
    codes, names = pd.factorize(text.astype("Int64") if whole else text, sort=True)
    positions = encoded.indices.fill_null(len(codes)).to_numpy()
    categories = pd.Index(names.to_numpy(np.int64 if whole else object))
    return pd.Categorical.from_codes(np.append(codes, -1)[positions], categories)
