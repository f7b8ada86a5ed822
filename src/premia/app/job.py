"""One job: validate, run and write the folder, while the tracker watches."""

import itertools
import math
import re
import time
from collections.abc import Sequence
from contextlib import chdir, closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self, cast

import yaml
from hydra.core.hydra_config import HydraConfig
from omegaconf import OmegaConf

from premia.api.discovery import load_plugins
from premia.api.resolution import settled
from premia.app import terminal, threads
from premia.app.cache import DiskCache, WriteBehind
from premia.app.config import Plan
from premia.app.trackers import tracking
from premia.core.errors import DataError, PremiaError
from premia.core.services import Progress
from premia.core.tracker import Job
from premia.evaluation.metrics import headline
from premia.report.page import Section, public, render_page, write_page
from premia.report.run import public_report
from premia.store import open_run, provenance
from premia.store.run_files import INFO, RESULTS, TRACKER, RunInfo, described, write_record
from premia.store.run_folder import last_attempt
from premia.store.writer import Writer, claim, mark_failed
from premia.studies.base import Study

# These change where or how fast a job runs, never what it finds.
PLUMBING = ("cache", "tracker", "workers", "executor")


@dataclass(frozen=True)
class Order:
    """All that a job needs from Hydra, as plain values that can be sent to another process."""

    config: dict[str, Any]
    overrides: list[str]
    folder: Path
    cwd: Path  # where the command was typed: relative paths and ./plugins start here
    sweep: str | None
    swept: tuple[str, ...]  # the keys that vary between the sweep's jobs
    parallel: bool

    @classmethod
    def current(cls, cwd: Path, sweep: str | None = None, swept: tuple[str, ...] = ()) -> Self:
        """The job that Hydra is running, without its config."""
        hydra = HydraConfig.get()
        serial = sweep is None or hydra.launcher._target_.endswith("BasicLauncher")
        overrides = [text.removeprefix("++") for text in typed_overrides(hydra.overrides)[0]]
        return cls({}, overrides, Path(hydra.runtime.output_dir), cwd, sweep, swept, not serial)

    @property
    def name(self) -> str:
        return self.config.get("name") or " ".join(self.overrides) or "defaults"

    def info(self, **known: Any) -> RunInfo:
        return RunInfo(overrides=self.overrides, sweep=self.sweep, config=self.config, **known)


def typed_overrides(overrides: Any) -> tuple[list[str], list[str]]:
    """The job's and Hydra's, as typed: reading the lists would resolve any `${...}` in them."""
    lists = cast(dict[str, list[str]], OmegaConf.to_container(overrides, resolve=False))
    return lists["task"], lists["hydra"]


def execute(order: Order) -> float:
    """Run a job into its folder, and return its validation loss."""
    with chdir(order.cwd):
        plan = Plan.of(order.config)
        parts = plan.parts()
        info = order.info(
            seed=plan.experiment.seed,
            inputs=provenance.inputs(parts),
            plugins=provenance.plugins(parts),
        )
        outputs = ["report.html", *(() if plan.study else RESULTS)]
        outputs += [] if plan.tracker.name == "none" else [TRACKER]
        job = Job(order.name, order.sweep, order.config, order.folder)
        job = replace(job, overrides=order.overrides, swept=order.swept)
        with (
            claim(order.folder, info, outputs) as writer,
            tracking(plan.tracker, job, writer.path / TRACKER) as tracked,
        ):
            _write_config(writer.stage / ".hydra", order)
            with threads.pinned(plan.threads), terminal.progress(order.parallel) as bar:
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


def execute_in_sweep(order: Order) -> float:
    """`execute`, in a process that may be new, on the config as Hydra merged it."""
    return execute(_placed(order))


def record_failure(order: Order, error: PremiaError) -> None:
    """Mark a sweep's job as failed, if it was refused or died before it could do so itself."""
    order = _placed(order, strict=False)
    with suppress(PremiaError):
        run = last_attempt(order.folder)
        if run.info.sweep == order.sweep and run.status in ("failed", "finished"):
            return
    mark_failed(order.folder, order.info(), error)


def _placed(order: Order, strict: bool = True) -> Order:
    """The job with its final config, in a folder where it replaces no other job's results.

    That is Hydra's folder for it, such as `3`, or else the first that will do of `3_2`, `3_3`...
    """
    with chdir(order.cwd), suppress(*() if strict else [PremiaError]):
        load_plugins(warn=False)  # the command has warned already
        order = replace(order, config=settled(order.config, order.overrides))
    others = (order.folder.with_name(f"{order.folder.name}_{n}") for n in itertools.count(2))
    folders = itertools.chain([order.folder], others)
    return replace(order, folder=next(f for f in folders if not _holds_another(f, order.config)))


def _holds_another(folder: Path, config: dict[str, Any]) -> bool:
    def findings(config: dict[str, Any]) -> dict[str, Any]:
        return {key: value for key, value in config.items() if key not in PLUMBING}

    try:
        run = open_run(folder)
    except DataError:
        return (folder / INFO).exists()
    return run.status == "finished" and findings(run.info.config) != findings(config)


def _is_plumbing(override: str) -> bool:
    return re.split(r"[.=]", override.lstrip("+~"))[0] in PLUMBING


def _backtest(plan: Plan, job: Job, writer: Writer, bar: Progress) -> tuple[Job, list[Section]]:
    settings = plan.cache
    cache = DiskCache(
        settings.dir.expanduser().resolve(), settings.max_gb * 1e9, f"threads={plan.threads}"
    )
    with closing(WriteBehind(cache)) as behind:
        results = plan.experiment.run(behind if settings.enabled else None, bar)
    # The report lists these, and must not depend on how the job was launched.
    overrides = {text for text in writer.info.overrides if not _is_plumbing(text)}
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
