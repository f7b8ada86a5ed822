"""How the run was set up, and what each refit chose."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from premia.core.record import Record
from premia.evaluation.table import Table, significant_digits
from premia.report.figure import COLOURS, Figure, Panels
from premia.report.page import Section, gather

MOST_CURVES = 6
_ROW_CHARACTERS = 400


def fit_section(record: Record) -> Section:
    """Every setting and override, a row for each refit, and any training curves."""
    refits = record.diagnostics["refits"].drop(columns="warning", errors="ignore")
    refits = refits.rename(columns=lambda name: name.replace("_", " "))
    return gather(
        "Settings and refits",
        lambda: _settings(record),
        lambda: Table(
            "refits",
            "Refits",
            refits,
            "The months that each fit learned from, the degrees of freedom of its intervals, and "
            "what the model and the uncertainty method report about it.",
            dict.fromkeys(refits.select_dtypes("number").columns, significant_digits),
        ),
        lambda: _curves(record.diagnostics["curves"]),
    )


def _settings(record: Record) -> list[Table]:
    ran = {**record.choices, "seed": record.seed}
    # `choices` has the option that ran where the config says `auto`.
    given = {key.removesuffix(".name"): value for key, value in _flattened(record.config)}
    frame = pd.DataFrame(
        [
            (key, part)
            for key, value in (ran | given | ran).items()  # first in order, and last in effect
            for part in _parts(_as_typed(value))
        ],
        columns=["Key", "Value"],
    )
    note = "Every setting of the run, defaults included."
    tables = [Table("settings", "Settings", frame, note, private=True)]
    if record.overrides:
        overrides = pd.DataFrame(
            {"Override": [p for typed in record.overrides for p in _parts(typed)]}
        )
        tables.insert(0, Table("overrides", "Overrides", overrides, private=True))
    return tables


def _flattened(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in settings.items():
        if isinstance(value, Mapping) and value:
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def _parts(text: str) -> list[str]:
    """A row each, so that a long list of assets or columns fits a page."""
    return [
        text[start : start + _ROW_CHARACTERS] for start in range(0, len(text) or 1, _ROW_CHARACTERS)
    ]


def _as_typed(value: Any) -> str:
    """As on the command line: `null`, `true`, `[1, 2]`."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def _curves(curves: pd.DataFrame) -> list[Figure]:
    if curves.empty:
        return []
    names = list(curves["curve"].unique()[:MOST_CURVES])

    def draw(panels: Panels) -> None:
        for name, panel in zip(names, panels, strict=False):
            own = curves[curves["curve"] == name].pivot_table("value", "epoch", "fit_date")
            own = 100 * (own - own.iloc[0]) / own.iloc[0].abs()  # refits differ most in level
            panel.plot(own.index + 1, own, color="#b8bec8", linewidth=0.8)
            panel.plot(own.index + 1, own.iloc[:, -1], color=COLOURS[0], label="The last refit")
            title = f"{str(name).replace('_', ' ').capitalize()}, % change since the first epoch"
            panel.set(title=title, xlabel="Epoch")
            panel.locator_params("x", integer=True)
        for panel in panels[len(names) :]:
            panel.set_visible(False)

    columns, rows = min(len(names), 2), (len(names) + 1) // 2
    note = "A line for each refit."
    return [Figure("training_curves", "Training curves", draw, note, columns, rows, height=1.7)]
