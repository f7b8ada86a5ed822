"""One job: validate, run, write the folder, then tell the tracker."""

import logging
import math
import platform
import time
from collections.abc import Sequence
from contextlib import chdir, closing, suppress
from dataclasses import dataclass, replace
from importlib import metadata
from pathlib import Path
from typing import Any, Self, cast

import yaml
from hydra.core.hydra_config import HydraConfig
from omegaconf import OmegaConf

from premia.api.discovery import load_plugins
from premia.app import terminal, threads
from premia.app.cache import DiskCache, WriteBehind
from premia.app.config import Plan
from premia.app.run_files import RESULTS, RunInfo, described, write_record
from premia.app.run_folder import TRACKER, Writer, claim, open_run
from premia.app.worker import describe
from premia.core.errors import PremiaError
from premia.core.services import Progress
from premia.core.tracker import Job, Tracker
from premia.evaluation.metrics import headline
from premia.report.page import Section, public, render_page, write_page
from premia.report.run import public_report, write_report
from premia.studies.base import Study

log = logging.getLogger(__name__)

LIBRARIES = ("premia", "numpy", "pandas", "scipy", "scikit-learn", "torch", "cvxpy", "pymc")


@dataclass(frozen=True)
class Order:
    """All that a job needs from Hydra, as plain values that can be sent to another process."""

    config: dict[str, Any]
    overrides: list[str]
    folder: Path
    cwd: Path  # where the command was typed: relative paths and ./plugins start here
    sweep: str | None
    parallel: bool

    @classmethod
    def current(cls, cwd: Path, sweep: str | None = None) -> Self:
        """The job that Hydra is running, without its config."""
        hydra = HydraConfig.get()
        serial = sweep is None or hydra.launcher._target_.endswith("BasicLauncher")
        folder = Path(hydra.runtime.output_dir)
        return cls({}, task_overrides(hydra), folder, cwd, sweep, not serial)

    @property
    def name(self) -> str:
        return " ".join(self.overrides) or "defaults"

    def info(self) -> RunInfo:
        versions = {name: metadata.version(name) for name in LIBRARIES}
        return RunInfo(
            overrides=self.overrides,
            sweep=self.sweep,
            config=self.config,
            versions={"python": platform.python_version(), **versions},
        )


def task_overrides(hydra: Any) -> list[str]:
    """As typed: reading the list directly would resolve any `${...}` in them."""
    return cast(list[str], OmegaConf.to_container(hydra.overrides.task, resolve=False))


def execute(order: Order) -> float:
    """Run a job into its folder, and return its validation loss."""
    with chdir(order.cwd):
        load_plugins(warn=False)  # the command has warned already
        plan = Plan.of(order.config)
        outputs = ["report.html", *(() if plan.study else RESULTS)]
        with claim(order.folder, order.info(), outputs) as writer:
            job = Job(order.name, order.sweep, order.config, order.folder)
            try:
                writer.update(seed=plan.experiment.seed)
                _write_config(writer, order)
                with threads.pinned(plan.threads), terminal.progress(order.parallel) as bar:
                    if plan.study:
                        job, sections = _study(plan.study, job, writer, bar)
                    else:
                        job, sections = _backtest(plan, job, writer, bar)
            except Exception:
                _track(plan.tracker, replace(job, failed=True), writer)
                raise
            writer.update(status="finished")  # whatever becomes of the tracker
            if order.sweep is None:
                terminal.show_results(job, sections)
            _track(plan.tracker, job, writer)
    return math.nan if job.record is None else job.record.validation_loss


def record_failure(order: Order, error: PremiaError) -> None:
    """Mark a sweep's job as failed, if it was refused or died before it could do so itself."""
    with suppress(PremiaError):
        run = open_run(order.folder)
        if run.info.sweep == order.sweep and run.status in ("failed", "finished"):
            return
    try:
        with claim(order.folder, order.info()):
            raise error
    except PremiaError as raised:
        if raised is not error:
            raise


def _backtest(plan: Plan, job: Job, writer: Writer, bar: Progress) -> tuple[Job, list[Section]]:
    settings = plan.cache
    cache = DiskCache(
        settings.dir.expanduser().resolve(), settings.max_gb * 1e9, f"threads={plan.threads}"
    )
    with closing(WriteBehind(cache)) as behind:
        results = plan.experiment.run(behind if settings.enabled else None, bar)
    start = time.perf_counter()
    with writer.adding() as stage:
        write_record(stage, results, results.metrics)
    written = time.perf_counter()
    bar("Writing the report", 0, 1)
    with writer.adding() as stage:
        sections = write_report(results, stage)
    bar("Writing the report", 1, 1)
    timings = {"write": written - start, "report": time.perf_counter() - written}
    writer.update(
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
    with writer.adding() as stage:
        write_page(stage, study.name, sections, simulated=True)
    timings = {"study": time.perf_counter() - start}
    writer.update(simulated=True, choices={"study": study.name}, timings=timings)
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


def _write_config(writer: Writer, order: Order) -> None:
    with writer.adding() as stage:
        (stage / ".hydra").mkdir()
        for name, content in {"config": order.config, "overrides": order.overrides}.items():
            text = yaml.safe_dump(content, sort_keys=False, allow_unicode=True)
            (stage / ".hydra" / f"{name}.yaml").write_text(text, encoding="utf-8")


def _track(tracker: Tracker, job: Job, writer: Writer) -> None:
    try:
        writer.reserve(TRACKER)
        tracker.log(job, writer.path / TRACKER)
        writer.update(files=[name for name in writer.info.files if (writer.path / name).exists()])
    except Exception as error:
        log.warning("tracker=%s failed; the run folder stands. %s", tracker.name, describe(error))
