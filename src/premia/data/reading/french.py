"""The layouts of Kenneth French's data library, and downloading from it."""

import os
import re
import urllib.request
import zipfile
from http.client import HTTPException
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from premia.core.arrays import Floats
from premia.core.errors import DataError
from premia.data.options import FileOptions
from premia.data.tables.formats import Input, read_grid
from premia.data.tables.grid import Header, grid_table
from premia.data.tables.table import InputTable
from premia.data.tables.text import read_lines


def dated_blocks(source: Input, options: FileOptions) -> dict[str, InputTable]:
    """Each block of monthly or daily rows under its title; none for a file in another layout."""
    grid = read_grid(source, options)
    filled = [number for number, row in enumerate(grid) if any(row)]
    dated = [bool(re.fullmatch(r"\d{6}(\d\d)?", grid[number][0])) for number in filled]
    blocks = {}
    for k in range(1, len(filled)):
        header = filled[k - 1]
        if dated[k] and not grid[header][0] and isinstance(source, Path):
            last = next((j for j in range(k, len(filled)) if not dated[j]), len(filled)) - 1
            title = grid[filled[k - 2]][0] if k > 1 else ""
            block = grid_table(source.name, grid[: filled[last] + 1], Header(header, header + 1))
            blocks[title] = block
            after = grid[filled[last + 1]] if last + 1 < len(filled) else []
            if after[:1] != [""] and sum(map(bool, after)) == sum(map(bool, grid[filled[last]])):
                row = filled[last + 1] - header - 1
                raise block.fault("date", row, f"{after[0]!r} is not YYYYMM. Mend it.")
    return blocks


def sic_industries(sic: Floats, path: Path) -> "pd.Categorical[Any]":
    """The industry of each four-digit SIC code, by a file such as Siccodes48.txt.

    As in French's portfolios, a code that no range lists belongs to "Other".
    """
    names: list[str] = []
    industry_of = np.full(10_000, -1)
    for line in read_lines(path):
        if span := re.match(r"\s*(\d{4})-(\d{4})", line):
            industry_of[int(span[1]) : int(span[2]) + 1] = len(names) - 1
        elif heading := re.match(r"\s*\d+\s+(\S+)", line):
            names.append(heading[1])
    if (industry_of < 0).all() or len(set(names)) < len(names):
        raise DataError(
            f"{path.name} lists no SIC ranges. Give a file like French's Siccodes48.txt."
        )
    if "Other" in names:
        industry_of[industry_of < 0] = names.index("Other")
    valid = (sic > 0) & (sic < 10_000)
    codes = np.where(valid, industry_of[np.where(valid, sic, 0).astype(int)], -1)
    return pd.Categorical.from_codes(codes, pd.Index(names, dtype=object))


def download(name: str, url: str, folder: Path) -> Path:
    """The library's file of this name, fetched only if `folder` does not hold it yet."""
    path = folder.expanduser() / f"{name}_CSV.zip"
    if path.is_file():
        return path
    address = f"{url.rstrip('/')}/{path.name}"
    try:
        with urllib.request.urlopen(address, timeout=60) as response:
            content = response.read()
        zipfile.ZipFile(BytesIO(content))  # an error page must not be kept
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(f".{os.getpid()}.part")
        partial.write_bytes(content)
        return partial.replace(path)
    except (OSError, ValueError, HTTPException, zipfile.BadZipFile) as error:
        raise DataError(
            f"Could not download {address} to {path.parent} ({error}). Check the name, or fetch "
            "the file yourself and give it as data.path."
        ) from error
