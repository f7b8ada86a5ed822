"""The `premia-compare` command: one report over runs and sweeps."""

import argparse
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from premia.app import terminal
from premia.evaluation.table import Table
from premia.store.comparing import compare, refuse_run_folder

MOST_ROWS = 30  # of a table, in the terminal


def main(arguments: Sequence[str] | None = None) -> None:
    """Save the comparison, and print its verdict, its ranking and the runs left out."""
    options = _parser().parse_args(arguments)
    with terminal.friendly_errors():
        refuse_run_folder(options.output)
        found = compare(options.folders, options.earlier_trials, options.portfolio, options.each)
        page = found.save(options.output)
        if found.simulated:
            print("SIMULATED DATA")
        opening, runs = found.sections[:2]
        terminal.show(replace(opening, tables=[_top(table) for table in opening.tables]))
        status = runs.tables[0].frame
        if not (left_out := status[status["Status"] != "finished"]).empty:
            terminal.show(Table("", "Runs left out", left_out[["Folder", "Status", "Detail"]]))
        print(f"\nReport: {page}")


def _top(table: Table) -> Table:
    """The first rows of a long table, or of each of its groups."""
    frame = table.frame
    if len(frame) <= MOST_ROWS:
        return table
    if "Group" in frame:
        frame = frame.groupby("Group").head(max(1, MOST_ROWS // frame["Group"].nunique()))
    note = f"{table.note} The report has all {len(table.frame):,} rows."
    return replace(table, frame=frame.head(MOST_ROWS), note=note)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="premia-compare",
        description="Compare like runs on their common months, allowing for the search among them.",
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
        "--portfolio",
        metavar="NAME",
        help="the one to test between runs and to draw the specification curve for, such as hl_vw "
        "(default: each run's main portfolio)",
    )
    parser.add_argument(
        "--each",
        action="store_true",
        help="also write each run's own report again, with its figures as PDF, and stack the runs' "
        "own tables however many they are",
    )
    return parser
