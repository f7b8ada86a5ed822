"""What the user sees: progress and errors on stderr, results on stdout."""

import math
import os
import shlex
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import rich.box
import rich.progress
import rich.table
from rich.console import Console

from premia.app.run_folder import Run
from premia.core.errors import PremiaError
from premia.core.services import Progress, no_progress
from premia.core.tracker import Job
from premia.evaluation.table import Table
from premia.report.page import Section

ACCURACY = {
    "oos_r2": "Out-of-sample R2 {:.2%}",
    "rank_ic": "rank IC {:.3f}",
    "mean_se": "mean standard error {:.2%}",
    "coverage": "95% intervals cover {:.1%}",
}


@contextmanager
def friendly_errors() -> Iterator[None]:
    """Exit with a message for faults that the user can mend. Bugs keep their traceback."""
    try:
        yield
    except BrokenPipeError:  # as in `premia --help | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except (PremiaError, OSError) as error:
        if os.environ.get("HYDRA_FULL_ERROR") == "1":
            raise
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(1)
    except KeyboardInterrupt:
        print("Interrupted. The same command resumes from the cache.", file=sys.stderr)
        sys.exit(130)


@contextmanager
def progress(quiet: bool = False) -> Iterator[Progress]:
    """A bar for each stage on a terminal; in a log, a line at each quarter of a stage."""
    console = _console(stderr=True)
    if quiet:
        yield no_progress
    elif console.is_terminal:
        with _bars(console) as update:
            yield update
    else:
        quarters: dict[str, int] = {}

        def print_quarters(stage: str, done: int, total: int) -> None:
            quarter = 4 * done // max(total, 1)
            if quarter > quarters.get(stage, 0):
                console.print(f"{stage}: {done}/{total}")
            quarters[stage] = quarter

        yield print_quarters


@contextmanager
def _bars(console: Console) -> Iterator[Progress]:
    columns = (
        rich.progress.TextColumn("{task.description}", markup=False),
        rich.progress.BarColumn(),
        rich.progress.MofNCompleteColumn(),
        rich.progress.TimeElapsedColumn(),
        rich.progress.TimeRemainingColumn(),
    )
    tasks: dict[str, rich.progress.TaskID] = {}
    with rich.progress.Progress(*columns, console=console, transient=True) as bars:

        def update(stage: str, done: int, total: int) -> None:
            if stage not in tasks:
                tasks[stage] = bars.add_task(stage)
            bars.update(tasks[stage], completed=done, total=total)

        yield update


def show(item: Table | Section) -> None:
    """Print a table, or a section without its figures."""
    console = _console()
    if isinstance(item, Section):
        console.print(f"\n{item.title}", style="bold underline")
        for text in filter(None, [item.verdict, item.text, *item.notes, *item.omitted]):
            console.print(text)
        for table in item.tables:
            show(table)
        return
    grid = rich.table.Table(box=rich.box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for name, numeric in zip(item.header, item.numeric, strict=True):
        heading = name.replace(" ", "\n", 1) if numeric else name
        grid.add_column(heading, justify="right" if numeric else "left")
    for row in item.rows():
        grid.add_row(*row)
    console.print(f"\n{item.title}", style="bold")
    # A number is never cut or folded to fit: a narrow terminal wraps the line instead.
    natural = console.measure(grid, options=console.options.update_width(1000))
    console.width = max(console.width, natural.maximum)
    console.print(grid)
    if item.caption:
        _console().print(item.caption, style="dim")


def show_results(job: Job, sections: Sequence[Section]) -> None:
    """Print the verdicts of a run's page, or a study's sections, and where the report is."""
    console = _console()
    if job.record is None or job.record.simulated:
        console.print("SIMULATED DATA", style="bold yellow")
    if job.record is None:
        for section in sections:
            show(section)
    else:
        show(next(t for section in sections for t in section.tables if t.name == "headline"))
        known = [key for key in ACCURACY if key in job.metrics]
        console.print(*(ACCURACY[key].format(job.metrics[key]) for key in known), sep="; ")
        for section in (section for section in sections if section.verdict):
            console.print(f"\n{section.title}\n{section.verdict}", style="bold")
            console.print(section.text.replace("\n\n", "\n"))
            for note in section.notes:
                console.print(f"Note: {note}", style="yellow")
    console.print(f"\nReport: {job.folder / 'report.html'}", soft_wrap=True)


def job_failed(name: str, error: PremiaError) -> None:
    """Say at once that one job of a sweep failed, while the others go on."""
    print(f"Failed: {name}\n  {error}", file=sys.stderr, flush=True)


def show_outcomes(folder: Path, runs: Sequence[Run], older: int) -> None:
    """One line a job, named by the overrides that differ, then the reason for each failure."""
    shared = set.intersection(*(set(run.overrides) for run in runs))
    names = [os.path.relpath(run.path, folder) for run in runs]
    frame = pd.DataFrame(
        {
            "Job": names,
            "Overrides": [" ".join(o for o in run.overrides if o not in shared) for run in runs],
            "Status": [run.status for run in runs],
            "Validation loss": pd.Series([run.info.validation_loss for run in runs], dtype=float),
            "OOS R2": [_oos_r2(run) for run in runs],
        }
    )
    title = "Outcomes" + " (simulated data)" * any(run.info.simulated for run in runs)
    show(Table("outcomes", title, frame, formats={"Validation loss": ".6g", "OOS R2": ".2%"}))
    lines = [f"Job {name}: {run.error}" for name, run in zip(names, runs, strict=True) if run.error]
    lines.append(f"{sum(run.status == 'finished' for run in runs)} of {len(runs)} jobs finished.")
    if older:
        lines.append(f"The folder also holds {older} runs that this launch did not replace.")
    print(*lines, f"Compare them: premia-compare {shlex.quote(str(folder))}", sep="\n")


def _oos_r2(run: Run) -> float:
    has_metrics = run.status == "finished" and "metrics.json" in run.info.files
    return run.metrics().get("oos_r2", math.nan) if has_metrics else math.nan


def _console(stderr: bool = False) -> Console:
    """Users' text, such as `[hl,cmve]`, is never taken for markup."""
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)
