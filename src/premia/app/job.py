"""One job: validate, run and write the folder, while the tracker listens."""

import math
import time
from collections.abc import Sequence
from contextlib import chdir, closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import yaml

from premia.app import terminal
from premia.app.config import Plan
from premia.app.order import Order
from premia.app.trackers import tracking
from premia.backtest.cache import DiskCache, WriteBehind
from premia.backtest.threads import pinned
from premia.core.labels import is_plumbing
from premia.core.services import Progress
from premia.core.tracker import Job
from premia.evaluation.metrics import headline
from premia.report.page import Section, public, render_page, write_page
from premia.report.run import public_report
from premia.store.run_files import RESULTS, TRACKER, RunInfo, described, write_record
from premia.store.writer import Writer, claim
from premia.studies.base import Study


def execute(order: Order) -> float:
    """Run a job into its folder, and return its validation loss."""
    with chdir(order.cwd):
        alone = {"workers": 1} if order.parallel and not order.config.get("workers") else {}
        plan = Plan.of(order.config | alone)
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
                if plan.study:
                    job, sections = _study(plan.study, job, writer, bar)
                else:
                    job, sections = _backtest(plan, job, writer, bar)
            try:
                if order.sweep is None:
                    terminal.show_results(job, sections)
            finally:  # the job has finished, even if nobody reads its output
                tracked.finish(job)
    return math.nan if job.record is None else job.record.validation_loss


def run_info(order: Order, **known: Any) -> RunInfo:
    """The job's run.json as it starts."""
    return RunInfo(overrides=order.overrides, sweep=order.sweep, config=order.config, **known)


def _backtest(plan: Plan, job: Job, writer: Writer, bar: Progress) -> tuple[Job, list[Section]]:
    settings = plan.cache
    cache = DiskCache(settings.dir.expanduser().resolve(), settings.max_gb * 1e9)
    with closing(WriteBehind(cache)) as behind:
        results = plan.experiment.run(behind if settings.enabled else None, bar, every_month=False)
    # The report lists these, and must not depend on how the job was launched.
    overrides = {text for text in job.overrides if not is_plumbing(text.lstrip("+~").split("=")[0])}
    results = replace(results, overrides=tuple(sorted(overrides)))
    start = time.perf_counter()
    write_record(writer.stage, results, results.metrics)
    written = time.perf_counter()
    bar("Writing the report", 0, 1)
    sections = writer.add_report(results)
    bar("Writing the report", 1, 1)
    timings = {"write": written - start, "report": time.perf_counter() - written}
    writer.finish(
        **described(results),
        fingerprint=results.fingerprint,
        timings={**results.timings, **timings},
        cache={"hits": cache.hits, "misses": cache.misses},
    )
    tables = {"headline": headline(results).frame}
    job = replace(job, record=results, metrics=dict(results.metrics), tables=tables)
    return _with_report(job, sections, public_report(results, job.folder, sections)), sections


def _study(study: Study, job: Job, writer: Writer, bar: Progress) -> tuple[Job, list[Section]]:
    start, seed = time.perf_counter(), job.config["seed"]
    sections = study.run(seed, bar)
    write_page(writer.stage, study.name, sections, simulated=True)
    timings = {"study": time.perf_counter() - start}
    writer.finish(simulated=True, choices={"study": study.name}, timings=timings)
    page = render_page(job.folder, study.name, public(sections), simulated=True)
    return _with_report(job, sections, page), sections


def _with_report(job: Job, sections: Sequence[Section], page: str) -> Job:
    sections = public(sections)
    names = [figure.name for section in sections for figure in section.figures]
    return replace(
        job,
        tables=job.tables | {t.name: t.frame for section in sections for t in section.tables},
        figures={name: (job.folder / f"figures/{name}.svg").read_text("utf-8") for name in names},
        page=page,
    )


def _write_config(folder: Path, order: Order) -> None:
    folder.mkdir()
    for name, content in {"config": order.config, "overrides": order.overrides}.items():
        text = yaml.safe_dump(content, sort_keys=False, allow_unicode=True)
        (folder / f"{name}.yaml").write_text(text, encoding="utf-8")
