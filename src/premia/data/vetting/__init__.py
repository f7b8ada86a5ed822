"""Stopping a run whose predictors know the future, judged by their values and not their names."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from premia.core.arrays import Floats
from premia.core.errors import DataError
from premia.core.panel import Panel
from premia.data.vetting.anchors import anchors
from premia.data.vetting.copies import copies_of_the_target, next_values
from premia.data.vetting.foresight import doubts, foresight
from premia.data.vetting.sample import Finding, ScreenedColumns, characteristic_sample, macro_sample
from premia.data.vetting.target import vet_target
from premia.data.vetting.together import rebuilt_target

# How the summary of the input words these roles.
_TARGET, _RETURN, _SIZE = "return of the month after", "return of the date's month", "market cap"
_BLOCK = 200  # columns judged at a time, which bounds the memory


def vet(panel: Panel, keep: Collection[str] = ()) -> list[str]:
    """Raise a `DataError` that names every column which looks ahead; else give notes on doubts.

    `panel` is raw and has `ret`. The columns in `keep` are vetted as its characteristics are.
    """
    panel, others = _as_in_the_file(panel, keep)
    trusted = {name.lower() for name in panel.choice.trusted}
    target = _column_for(panel, _TARGET) or _column_for(panel, _RETURN) or "ret"
    names = (target, *panel.names, *others, *panel.macro_names)
    unvetted = [name for name in names if name.lower() in trusted]
    notes = []
    if unvetted and panel.truth is None:
        notes.append(f"Not screened for look-ahead (data.trusted): {', '.join(unvetted)}.")
    if len(unvetted) == len(names):
        return notes
    sample = characteristic_sample(panel, others)
    if target not in unvetted:
        vet_target(sample, target, _listed([target]))
    with threadpool_limits(1):  # the products are too small to share between threads
        in_rows, in_macro = (_findings(part, trusted) for part in (sample, macro_sample(panel)))
    if in_rows or in_macro:
        raise DataError(_message(panel, others, in_rows, in_macro))
    return notes + [
        f"Possible look-ahead: {doubt.columns[0]} {doubt.reason}, far more than real "
        "characteristics have. Check that it was known at its date."
        for doubt in doubts(sample)
        if doubt.columns[0] not in unvetted
    ]


def _as_in_the_file(panel: Panel, keep: Collection[str]) -> tuple[Panel, dict[str, Floats]]:
    """The panel with the names that the user knows, and the other columns that steer trades."""
    others = {name: panel.columns[name] for name in keep if name in panel.columns}
    if (size := _column_for(panel, _SIZE)) and panel.market_cap is not None:
        names = tuple(size if name == "market_cap" else name for name in panel.names)
        others[size] = panel.market_cap
        panel = replace(panel, names=names)
    return panel, {name: values for name, values in others.items() if name not in panel.names}


def _column_for(panel: Panel, role: str) -> str | None:
    return next((name for name, use in panel.summary.roles.items() if use.startswith(role)), None)


def _findings(sample: ScreenedColumns, trusted: Collection[str]) -> list[Finding]:
    """One finding for each column, so that leaving them all out ends the matter."""
    cleared = [name for name in sample.names if name.lower() not in trusted]
    if not cleared or np.isnan(sample.target).all():
        return []
    findings: list[Finding] = []
    for finding in _alone(sample):
        if finding.columns[0] in cleared:
            cleared.remove(finding.columns[0])
            findings.append(finding)
    while cleared and (joint := rebuilt_target(sample.only(cleared))):
        cleared = [name for name in cleared if name not in joint.columns]
        findings.append(joint)
    return findings


def _alone(sample: ScreenedColumns) -> Iterator[Finding]:
    """The most telling reasons come first."""
    yield from next_values(sample)
    yield from copies_of_the_target(sample)
    yield from anchors(sample)
    for start in range(0, len(sample.names), _BLOCK):
        yield from foresight(sample.only(sample.names[start : start + _BLOCK]))


def _message(
    panel: Panel, others: Collection[str], in_rows: list[Finding], in_macro: list[Finding]
) -> str:
    lines = [f"{panel.summary.label or 'The data'} has columns that know the future:"]
    lines += [f"  {' and '.join(f.columns)} {f.reason}." for f in in_rows]
    lines += [f"  The macro series {' and '.join(f.columns)} {f.reason}." for f in in_macro]
    columns = [name for f in in_rows for name in f.columns if name in (*panel.names, *others)]
    series = [name for finding in in_macro for name in finding.columns]
    remedy = f"data.exclude={_listed([*panel.choice.exclude, *columns, *series])}"
    if columns and set(panel.names) <= set(columns):
        remedy += " features.price_signals=true"
    lines.append(f"Date each value by when it was known, or leave them out with {remedy}")
    if series:
        lines.append("data.macro_lag delays macro series.")
    trusted = _listed([*panel.choice.trusted, *columns, *series])
    lines.append(f"If they truly were known at their dates, set data.trusted={trusted}")
    return "\n".join(lines)


def _listed(names: Iterable[str]) -> str:
    """As a list on the command line."""
    return f"[{','.join(name if name.isidentifier() else repr(name) for name in names)}]"
