"""Reading cells as numbers or as labels."""

import numpy as np
import pandas as pd
import polars as pl

from premia.core.arrays import Floats, Ints
from premia.data.tables.table import InputTable

_MISSING = r"^(|-+|—|–|n\.?/?a\.?|<na>|nan|nat|null|none|\.[a-z]?)$"  # noqa: RUF001
_VENDOR_ERROR = r"^(#[a-z]|\$\$er)"  # Excel's and Bloomberg's; Datastream's
_LETTER_CODE = r"^[a-z]$"
NUMBER_LIKE = r"^(true|false|[-+(\x{2212}$€£¥ ]*[.,]?\d[\d.,'\s]*(e[-+]?\d+)?[-% )$€£]*)$"


def is_text(cells: pl.Series) -> bool:
    """Whether the cells hold text, plain or as categories."""
    return cells.dtype in (pl.String, pl.Categorical, pl.Enum)


def _tidy(cells: pl.Series) -> pl.Series:
    return cells.cast(pl.String).str.normalize("NFKC").str.strip_chars().str.to_lowercase()


def holds_numbers(cells: pl.Series) -> bool:
    """Whether this is a column of numbers, although most of its cells may be faulty."""
    if not is_text(cells):
        return cells.dtype.is_numeric() or cells.dtype in (pl.Boolean, pl.Null)
    if cells.cast(pl.String).cast(pl.Float64, strict=False).count() > len(cells) / 10:
        return True
    text = _tidy(cells)
    text = text.filter(~text.str.contains(f"{_MISSING}|{_VENDOR_ERROR}"))
    return 10 * text.str.contains(NUMBER_LIKE).sum() >= len(text)


def numbers(table: InputTable, cells: pl.Series, start: int = 0, coded: bool = False) -> Floats:
    """NaN where missing. `cells` begin at row `start`; if `coded`, a lone letter means missing."""
    if is_text(cells):
        cells = _parsed(table, cells.cast(pl.String), start, coded)
    elif not holds_numbers(cells):
        raise table.fault(cells.name, start, f"it holds {cells.dtype}, not numbers. Name another.")
    return (cells if cells.dtype == pl.Float32 else cells.cast(pl.Float64)).to_numpy()


def _parsed(table: InputTable, cells: pl.Series, start: int, coded: bool) -> pl.Series:
    values = cells.cast(pl.Float64, strict=False)
    odd = (cells.is_not_null() & (values.is_null() | table.decimal_comma)).arg_true()
    if odd.is_empty():
        return values
    text = _tidy(cells.gather(odd))
    flagged = text.str.contains(f"{_VENDOR_ERROR}|{_LETTER_CODE}" if coded else _VENDOR_ERROR)
    table.ledger.count("cells with a letter or an error code read as missing", flagged.to_numpy())
    written = ~(flagged | text.str.contains(_MISSING))
    parsed = _as_typed(text.set(~written, None), table.decimal_comma)
    if len(faulty := odd.filter(written & parsed.is_null())):
        raise table.fault(
            cells.name,
            start + faulty[0],
            f"{cells[faulty[0]]!r} is not a number (the file's decimal mark is "
            f"{'a comma' if table.decimal_comma else 'a point'}). Correct or empty the cell, or "
            "leave the column out with data.exclude.",
        )
    return values.scatter(odd, parsed)


def _as_typed(text: pl.Series, decimal_comma: bool) -> pl.Series:
    """Numbers as people and spreadsheets write them, such as 1,234.5, (0.5), $3 and 5%."""
    mark, group = (",", r"[.' ]") if decimal_comma else (".", r"[,' ]")
    bare = (
        pl.first()
        .replace({"true": "1", "false": "0"})
        .str.replace_all(r"[$€£¥]\s*|\s*[$€£%]", "")
        .str.replace(r"^\((.*)\)$|^(.*)-$|^\x{2212}(.*)", "-${1}${2}${3}")
    )
    grouped = bare.str.contains(rf"^[-+]?[1-9]\d{{0,2}}({group}\d{{3}})+([{mark}]\d*)?$")
    digits = pl.when(grouped | ~bare.str.contains(group)).then(bare.str.replace_all(group, ""))
    value = digits.str.replace(mark, ".", literal=True).cast(pl.Float64, strict=False)
    scale = pl.when(pl.first().str.contains("%")).then(100).otherwise(1)
    return text.to_frame().select(value / scale).to_series()


def distinct(cells: pl.Series) -> tuple[pl.Series, Ints]:
    """The distinct values, and each cell's position among them. Keys have few, so parse those."""
    if not is_text(cells):
        values = cells.unique()
        known, found = (
            pd.Index(part.to_physical().to_numpy(), copy=False) for part in (values, cells)
        )
        return values, known.get_indexer(found)
    text = cells.cast(pl.String).fill_null("")
    values = text.unique()
    return values, text.cast(pl.Enum(values)).to_physical().to_numpy()


def as_text(values: pl.Series) -> "pd.Series[str]":
    """Without padding or a float's trailing zero; missing where empty."""
    text = values.cast(pl.String).str.strip_chars().str.normalize("NFC")
    written = pd.Series(text.str.replace(r"^(-?\d+)\.0$", "$1").to_list(), dtype="string")
    return written.mask(written.isin(["", "nan", "NaN"]))


def labels(table: InputTable, cells: pl.Series, exact: bool = True) -> pd.Categorical:
    """Identifiers or categories, sorted; whole numbers where nothing is lost by it.

    Only an empty cell is missing, since NA is a ticker, and leading zeros stay. A label that
    differs from a commoner one in case or a last point is that one; if `exact`, only in one row.
    """
    values, positions = distinct(cells)
    meaning = table.value_labels.get(cells.name)
    if meaning and set(values.drop_nulls().drop_nans()) <= set(meaning):
        values = pl.Series([meaning.get(value) for value in values], dtype=pl.String)
    text = as_text(values)
    loose = text.str.normalize("NFKC").str.casefold().str.rstrip(".")
    if loose.dropna().duplicated().any():
        count = pd.Series(np.bincount(positions))
        commonest = text[count.sort_values(ascending=False).index].groupby(loose).transform("first")
        text = text.mask((count == 1) | (not exact), commonest)
    whole = text.dropna().str.fullmatch(r"0|-?[1-9][0-9]{0,17}").all()
    codes, names = pd.factorize(text.astype("Int64") if whole else text, sort=True)
    categories = pd.Index(names.to_numpy(np.int64 if whole else object))
    return pd.Categorical.from_codes(codes, categories).take(positions)
