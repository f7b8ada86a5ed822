"""One job: validate, run and write the folder, while the tracker listens."""

import math
from collections.abc import Sequence
from contextlib import chdir
from dataclasses import replace
from pathlib import Path
from typing import Any

import yaml

from premia.app import terminal
from premia.app.config import CheckedJob
from premia.app.order import JobRequest
from premia.app.trackers import tracking
from premia.backtest.loop import Stopwatch
from premia.backtest.threads import pinned
from premia.core.labels import is_plumbing
from premia.core.services import Progress
from premia.core.tracker import Job
from premia.report.page import Section, public, render_page, write_page
from premia.report.run import public_report
from premia.store.run_files import RESULTS, TRACKER, RunInfo, described, write_record
from premia.store.writer import Writer, claim


def execute(order: JobRequest) -> float:
    """Run a job into its folder, and return its validation loss."""
    with chdir(order.cwd):
        alone = {"workers": 1} if order.parallel and not order.config.get("workers") else {}
        plan = CheckedJob.of(order.config | alone)
        info = run_info(order, seed=plan.experiment.seed, **plan.provenance())
        outputs = ["report.html", *(() if plan.study else RESULTS)]
        outputs += [] if plan.tracker.name == "none" else [TRACKER]
        job = Job(order.name, order.sweep, order.config, order.folder)
        job = replace(job, overrides=order.overrides, swept=order.swept)
        with (
            claim(order.folder, info, outputs) as writer,
            tracking(plan.tracker, job, order.folder / TRACKER) as tracked,
        ):
            _write_config(writer.stage / ".hydra", order)
            with pinned(plan.experiment.threads), terminal.progress(order.parallel) as bar:
                work = _study if plan.study else _backtest
                job, sections = work(plan, job, writer, bar)
            try:
                if order.sweep is None:
                    terminal.show_results(job, sections)
            finally:  # the job has finished, even if nobody reads its output
                tracked.finish(job)
    return math.nan if job.record is None else job.record.validation_loss


def run_info(order: JobRequest, **known: Any) -> RunInfo:
    """The job's run.json as it starts."""
    return RunInfo(overrides=order.overrides, sweep=order.sweep, config=order.config, **known)


def _backtest(
    plan: CheckedJob, job: Job, writer: Writer, bar: Progress
) -> tuple[Job, list[Section]]:
    with plan.cache.opened() as (cache, counts):
        results = plan.experiment.run(cache, bar, every_month=False)
    # The report lists these, and must not depend on how the job was launched.
    overrides = {text for text in job.overrides if not is_plumbing(text.lstrip("+~").split("=")[0])}
    results = replace(results, overrides=tuple(sorted(overrides)))
    clock = Stopwatch()
    with clock.stage("write"):
        write_record(writer.stage, results, results.metrics)
    bar("Writing the report", 0, 1)
    with clock.stage("report"):
        sections = writer.add_report(results)
    bar("Writing the report", 1, 1)
    timings = {**results.timings, **clock.seconds}
    writer.finish(
        **described(results), fingerprint=results.fingerprint, timings=timings, cache=counts
    )
    job = replace(job, record=results, metrics=dict(results.metrics))
    return _with_report(job, sections, public_report(results, job.folder, sections)), sections


def _study(plan: CheckedJob, job: Job, writer: Writer, bar: Progress) -> tuple[Job, list[Section]]:
    assert plan.study is not None
    clock, name = Stopwatch(), plan.study.name
    with clock.stage("study"), plan.cache.opened() as (cache, counts):
        sections = plan.study.sections(plan.experiment, cache, bar)
        write_page(writer.stage, name, sections, simulated=True)
    writer.finish(
        simulated=True, choices={"study": name}, timings=dict(clock.seconds), cache=counts
    )
    page = render_page(job.folder, name, public(sections), simulated=True)
    return _with_report(job, sections, page), sections


def _with_report(job: Job, sections: Sequence[Section], page: str) -> Job:
    sections = public(sections)
    names = [figure.name for section in sections for figure in section.figures]
    return replace(
        job,
        tables={table.name: table.frame for section in sections for table in section.tables},
        figures={name: (job.folder / f"figures/{name}.svg").read_text("utf-8") for name in names},
        page=page,
    )


def _write_config(folder: Path, order: JobRequest) -> None:
    folder.mkdir()
    for name, content in {"config": order.config, "overrides": order.overrides}.items():
        text = yaml.safe_dump(content, sort_keys=False, allow_unicode=True)
        (folder / f"{name}.yaml").write_text(text, encoding="utf-8")
