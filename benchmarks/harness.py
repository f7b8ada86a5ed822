"""Timing, peak memory and tables, shared by every benchmark."""

import os
import subprocess
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import psutil

T = TypeVar("T")
ROOT = Path(__file__).parent.parent
SCRATCH = ROOT / "outputs" / "benchmarks"
SHARED_DATA = ROOT.parent / "shared" / "data"


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_gb: float


def timed(work: Callable[[], T], repeats: int = 1) -> tuple[T, float]:
    """The result of `work`, and its shortest wall time in seconds."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return result, min(times)


def process_cost(*command: str | Path, status: int = 0) -> Cost:
    """Wall time and peak memory of a command, which must exit with `status`.

    The memory is the larger of its own peak and, sampled, that of it and its workers together.
    """
    start, together = time.perf_counter(), [0]
    process = psutil.Popen(command, cwd=ROOT, stdout=subprocess.DEVNULL)
    threading.Thread(target=_sample_memory, args=(process, together), daemon=True).start()
    _, waited, usage = os.wait4(process.pid, 0)
    if (code := os.waitstatus_to_exitcode(waited)) != status:
        raise subprocess.CalledProcessError(code, command)
    return Cost(time.perf_counter() - start, max(usage.ru_maxrss * 1024, *together) / 1e9)


def _sample_memory(process: psutil.Process, samples: list[int]) -> None:
    """Proportional set sizes, in which a page that processes share counts once."""
    while process.is_running():
        time.sleep(1)
        with suppress(psutil.Error):
            if workers := process.children(recursive=True):
                samples.append(sum(p.memory_full_info().pss for p in [process, *workers]))


def print_table(title: str, rows: Sequence[dict[str, Any]]) -> None:
    """Print rows as Markdown, ready for the docs."""
    columns = list(dict.fromkeys(key for row in rows for key in row))
    cells = [[_format(row.get(column, "")) for column in columns] for row in rows]
    lines = [columns, ["---"] * len(columns), *cells]
    print(f"\n### {title}\n", *(f"| {' | '.join(line)} |" for line in lines), sep="\n", flush=True)


def _format(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"
    return str(value)
