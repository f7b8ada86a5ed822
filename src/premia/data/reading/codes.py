"""Numbers that stand for a missing value, such as -99.99."""

import numpy as np

from premia.core.arrays import Floats
from premia.data.summary import Tally

_NEGATIVE = (-66, -77, -88, -99, -99.9, -99.99, -999, -999.9, -999.99, -9999, -9999.99, -99999)
_CODES = np.array([*_NEGATIVE, -999_999, 999, 999.9, 999.99, 9999, 9999.99, 99_999, 999_999])
SAMPLE_ROWS = 50_000


def codes_in(sample: Floats) -> Floats:
    """The usual codes that stand apart from these values. A true -99 has others around it."""
    codes = _CODES.astype(sample.dtype)
    far = sample[np.abs(sample) > 20]
    coded = np.isin(far, codes)
    others, found = far[~coded], []
    for code, count in zip(*np.unique(far[coded], return_counts=True), strict=True):
        neighbours = np.count_nonzero(np.abs(others / code - 1) < 0.1)
        alone = code < 0 and not (others < code / 3).any()
        if alone or count > max(neighbours, 2):
            found.append(code)
    return np.array(found, sample.dtype)


def blank_codes(values: Floats, name: str, ledger: Tally, sample: Floats | None = None) -> None:
    """Make the codes in a column NaN, in place. They are judged on `sample`, or on a part."""
    if sample is None:
        sample = np.append(values[:: len(values) // SAMPLE_ROWS + 1], np.fmin.reduce(values))
    if len(codes := codes_in(sample)):
        coded = np.isin(values, codes)
        ledger.count(f"codes such as {codes[0]:g} in {name} read as missing", coded)
        values[coded] = np.nan
