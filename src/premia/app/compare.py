"""The `premia-compare` command: one table and one report over runs and sweeps."""

import argparse
import os
from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

import pandas as pd

from premia.app import terminal
from premia.core.errors import ConfigError, DataError
from premia.evaluation.comparison import Trial, span
from premia.evaluation.table import Table
from premia.report.comparison import comparison_sections
from premia.report.page import Section, write_page
from premia.report.run import write_report
from premia.store import Run, find_runs
from premia.store.run_files import INFO

FIGURE_TYPES = ("svg", "pdf")
OWN_FILES = ("tables/compare_*", "figures/compare_*", "tables/covariance.*", "figures/covariance_*")
# These change where or how fast a run goes, never what it finds.
PLUMBING = ("hydra", "tracker", "cache", "threads")


def main(arguments: Sequence[str] | None = None) -> None:
    options = _parser().parse_args(arguments)
    with terminal.friendly_errors():
        sections = compare(options.folders, options.output, options.earlier_trials, options.each)
        for section in sections[:2]:
            terminal.show(section)
        print(f"\nReport: {options.output / 'report.html'}")


def compare(
    folders: Sequence[Path], output: Path, earlier_trials: int = 0, each: bool = False
) -> list[Section]:
    """Write the comparison to `output`; with `each`, every run's own report too."""
    if earlier_trials < 0:
        raise ConfigError("--earlier-trials cannot be negative.")
    if (output / INFO).exists():
        raise ConfigError(f"{output} holds a run, whose report would be lost. Choose another -o.")
    runs = find_runs(folders)
    if not runs:
        raise DataError(f"There is no run in {', '.join(map(str, folders))}: none has a {INFO}.")
    trials, rows = [], []
    for number, (run, label) in enumerate(zip(runs, labels(runs), strict=True)):
        status, detail = str(run.status), run.error or ""
        if run.status == "finished":
            try:
                record = run.record()
            except DataError as error:
                status, detail = "skipped", str(error)
            else:
                trials.append(Trial.of(label, record))
                detail = f"{record.data.label}; test months {span(trials[-1].scored.index)}"
                if each:
                    write_report(record, output / "runs" / str(number), FIGURE_TYPES)
        rows.append((number, label, status, str(run.path), detail.removeprefix("; ")))
    listing = pd.DataFrame(rows, columns=["No.", "Run", "Status", "Folder", "Detail"])
    table = Table("compare_status", "Every run found", listing)
    if not trials:
        terminal.show(table)
        raise DataError("None of these runs has results to compare.")
    sections = comparison_sections(trials, table, earlier_trials)
    for stale in [path for pattern in OWN_FILES for path in output.glob(pattern)]:
        stale.unlink()
    simulated = any(trial.record.simulated for trial in trials)
    write_page(output, "Comparison of runs", sections, simulated, FIGURE_TYPES)
    return sections


def labels(runs: Sequence[Run]) -> list[str]:
    """The overrides that differ between the runs; and the folder, where two would be alike."""
    settings = [_settings(run.overrides) for run in runs]
    varied = {key for own in settings for key in own}
    varied = {key for key in varied if len({own.get(key) for own in settings}) > 1}
    fallback = "the shared settings" if all(settings) else "the defaults"
    names = [" ".join(own[key] for key in own if key in varied) or fallback for own in settings]
    root, counts = os.path.commonpath([run.path.resolve() for run in runs]), Counter(names)
    return [
        name if counts[name] == 1 else f"{name} ({os.path.relpath(run.path.resolve(), root)})"
        for name, run in zip(names, runs, strict=True)
    ]


def _settings(overrides: Sequence[str]) -> dict[str, str]:
    settings = {text.partition("=")[0].lstrip("+~"): text.lstrip("+") for text in overrides}
    return {
        key: text
        for key, text in settings.items()
        if key.replace("/", ".").partition(".")[0] not in PLUMBING
    }


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="premia-compare",
        description="Compare runs on their common months, allowing for the search among them.",
    )
    parser.add_argument(
        "folders", nargs="+", type=Path, metavar="FOLDER", help="a run, or a folder of runs"
    )
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        default=Path("outputs", "comparisons", f"{datetime.now():%Y-%m-%d_%H-%M-%S_%f}"),
        help="where the report goes (default: a new folder in outputs/comparisons)",
    )
    parser.add_argument(
        "--earlier-trials",
        type=int,
        default=0,
        metavar="N",
        help="portfolios that you tried but that are not in these folders",
    )
    parser.add_argument(
        "--each",
        action="store_true",
        help="also write each run's own report again, with its figures as PDF",
    )
    return parser
