"""A comparison of runs, from run folders or from results in memory, and saving its page."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from premia.core.errors import ConfigError, DataError
from premia.core.record import Record
from premia.evaluation.comparison.settings import Setup, labels
from premia.evaluation.comparison.trial import DIAGNOSTICS, MOST_IN_DETAIL, Trial, span
from premia.evaluation.table import Table
from premia.report.comparison import comparison_sections
from premia.report.page import Section, write_page
from premia.report.run import write_report
from premia.store.replacement import replacing
from premia.store.run_files import INFO
from premia.store.run_folder import Run, find_runs

Source = Record | Run | Path | str
"""A run's results, or a folder with any number of runs at or under it."""

FIGURE_TYPES = ("svg", "pdf")
PAGE = "report.html"
LINKED = ("Run", "Against")  # the columns that name runs


@dataclass(frozen=True, repr=False)
class Comparison:
    """Runs side by side. It prints its verdict and its ranking."""

    sections: Sequence[Section]
    """The page's content."""
    runs: Mapping[str, Record | Run]
    """Every run found, by its label."""
    compared: Sequence[str]
    """The labels of those that have results."""
    simulated: bool
    """Whether all are. Among real runs, a simulated one says so in its label."""
    each: bool = False
    """Whether `save` also writes each run's own report."""

    @property
    def verdict(self) -> str:
        """The winner, and what it can be told from."""
        return self.sections[0].verdict

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """Unrounded, by the names of their files less `compare_`: `runs`, `accuracy` and so on."""
        tables = (table for section in self.sections for table in section.tables)
        return {t.name.removeprefix("compare_"): t.frame.reset_index(drop=True) for t in tables}

    def save(self, folder: Path | str) -> Path:
        """Write report.html, tables/ and figures/, and return the page's path.

        An earlier comparison in the folder is replaced. No other file is touched.
        """
        folder = Path(folder)
        refuse_run_folder(folder)
        with replacing(folder) as stage:
            links = {}
            for number, (label, run) in enumerate(self.runs.items()):
                if self.each and label in self.compared:
                    write_report(_record(run), stage / "runs" / str(number), FIGURE_TYPES)
                    links[label] = f"runs/{number}/{PAGE}"
                elif isinstance(run, Run) and run.path.resolve().drive == folder.resolve().drive:
                    links[label] = _address(run.path, folder)
            sections = [_linked(section, links) for section in self.sections]
            write_page(stage, "Comparison of runs", sections, self.simulated, FIGURE_TYPES)
        return folder / PAGE

    def __repr__(self) -> str:
        ranking = next(t for t in self.sections[0].tables if t.name == "compare_runs")
        text = pd.DataFrame(ranking.rows(), columns=ranking.header).to_string(index=False)
        return f"{'SIMULATED. ' * self.simulated}{self.verdict}\n{text}"


def compare(
    runs: Source | Iterable[Source] | Mapping[str, Source],
    earlier_trials: int = 0,
    portfolio: str | None = None,
    each: bool = False,
) -> Comparison:
    """Compare like runs on the test months that they share, allowing for the search among them.

    `runs` holds results and folders; the keys of a mapping become the runs' names.
    `earlier_trials` counts portfolios that were tried and are not among them. `portfolio` stands
    for each run in the tests between runs and the specification curve; by default the run's main
    one does. `each` adds every run's own tables however many runs there are, and its own report.
    """
    if earlier_trials < 0:
        raise ConfigError("The number of earlier trials cannot be negative.")
    names, found = _gathered(runs)
    detailed = each or len(found) <= MOST_IN_DETAIL
    outcomes = [_trial(run, detailed, portfolio) for run in found]
    kinds = {outcome.record.simulated for outcome in outcomes if isinstance(outcome, Trial)}
    labelled, trials, rows = {}, [], []
    for number, label in enumerate(labels(_setups(names, found))):
        run, outcome = found[number], outcomes[number]
        if isinstance(outcome, Trial):
            label += " (simulated)" * (outcome.record.simulated and len(kinds) > 1)
            trials.append(replace(outcome, label=label))
            detail = [outcome.record.data.label, f"test months {span(outcome.months)}"]
            outcome = "finished", "; ".join(filter(None, detail))
        labelled[label] = run
        folder = str(run.path) if isinstance(run, Run) else ""
        rows.append((label, number, outcome[0], folder, outcome[1]))
    if not trials:
        reasons = "".join(f"\n  {row[3] or row[0]}: {row[2]}. {row[4]}" for row in rows)
        raise DataError(f"None of these runs has results to compare.{reasons}")
    held = sorted({name for trial in trials for name in trial.returns.names})
    if portfolio is not None and portfolio not in held:
        raise ConfigError(f"No run has the portfolio {portfolio}. They have {', '.join(held)}.")
    listing = pd.DataFrame(rows, columns=["Run", "No.", "Status", "Folder", "Detail"])
    status = Table("compare_status", "Every run found", listing)
    sections = comparison_sections(trials, status, earlier_trials, detailed)
    return Comparison(sections, labelled, [t.label for t in trials], kinds == {True}, each)


def refuse_run_folder(folder: Path) -> None:
    """A comparison cannot be saved over a run."""
    if (folder / INFO).exists():
        raise ConfigError(f"{folder} holds a run, whose report would be lost. Choose another.")


def _gathered(
    runs: Source | Iterable[Source] | Mapping[str, Source],
) -> tuple[list[str | None], list[Record | Run]]:
    """Each run once, and the name that the caller gave it."""
    if isinstance(runs, Source):
        runs = [runs]
    named = list(runs.items()) if isinstance(runs, Mapping) else [(None, run) for run in runs]
    found: dict[object, tuple[str | None, Record | Run]] = {}
    for name, source in named:
        if not isinstance(source, Source):
            raise ConfigError(f"A run to compare is its results or its folder, not {type(source)}.")
        for run in [source] if isinstance(source, Record | Run) else find_runs([source]):
            key = run.path.resolve() if isinstance(run, Run) else id(run)
            found.setdefault(key, (None if name is None else str(name), run))
    if not found:
        where = ", ".join(str(source) for _, source in named) or "what was given"
        raise DataError(f"There is no run in {where}: none has a {INFO}.")
    return [name for name, _ in found.values()], [run for _, run in found.values()]


def _setups(names: Sequence[str | None], runs: Sequence[Record | Run]) -> list[Setup]:
    folders = [run.path.resolve() for run in runs if isinstance(run, Run)]
    root = os.path.commonpath(folders) if folders else ""
    setups = []
    for number, (name, run) in enumerate(zip(names, runs, strict=True)):
        place = os.path.relpath(run.path.resolve(), root) if isinstance(run, Run) else f"#{number}"
        own = run.info if isinstance(run, Run) else run
        name = name or own.name or own.config.get("name")
        setups.append(Setup(str(name) if name else None, own.overrides, own.config, place))
    return setups


def _trial(run: Record | Run, detailed: bool, portfolio: str | None) -> Trial | tuple[str, str]:
    """Or else the run's status, and why it has no results."""
    if isinstance(run, Run) and run.status != "finished":
        return run.status, run.error or ""
    try:
        trial = Trial.of(_record(run, DIAGNOSTICS), detailed, portfolio)
    except DataError as error:
        return "skipped", str(error)
    except (KeyError, ValueError, TypeError) as error:  # its files open, but have been edited
        return "skipped", f"The run is damaged: {error!r}"
    return trial if len(trial.months) else ("skipped", "No forecast has an outcome yet.")


def _record(run: Record | Run, only: Sequence[str] | None = None) -> Record:
    return run.record(only) if isinstance(run, Run) else run


def _address(run: Path, page_folder: Path) -> str:
    """Relative, so that it holds when both move together. A failed run has only its run.json."""
    target = (run / PAGE if (run / PAGE).exists() else run / INFO).resolve()
    return Path(os.path.relpath(target, page_folder.resolve())).as_posix()


def _linked(section: Section, links: Mapping[str, str]) -> Section:
    tables = [replace(table, links=dict.fromkeys(LINKED, links)) for table in section.tables]
    return replace(section, tables=tables)
