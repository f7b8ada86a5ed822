"""Timing, peak memory and tables, shared by every benchmark."""

import os
import subprocess
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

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
    """Wall time and peak resident memory of a command, which must exit with `status`."""
    start = time.perf_counter()
    process = subprocess.Popen(command, cwd=ROOT, stdout=subprocess.DEVNULL)
    _, waited, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(waited)
    if process.returncode != status:
        raise subprocess.CalledProcessError(process.returncode, command)
    return Cost(time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e9)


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
