"""Short commands from launch to exit, beside another installation of premia if one is given.

    python -m benchmarks.startup [OTHER/.venv/bin/premia]

Each side runs in an empty folder, so with an empty cache, after one run that is not timed.
The sides take turns.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.harness import print_table, timed

REPEATS = 3
COMMANDS = {"": 0, "uncertainty=clustered": 0, "--help": 0, "modle=ols": 1}  # with exit statuses


def run(program: str, arguments: str, status: int = 0) -> tuple[float, dict[str, float]]:
    """Wall seconds, and the stages in the run's run.json."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        line = [program, *arguments.split()]
        done, seconds = timed(lambda: subprocess.run(line, cwd=folder, capture_output=True))
        assert done.returncode == status, done.stderr
        stored = [json.loads(file.read_bytes()) for file in Path(folder).rglob("run.json")]
    return seconds, stored[0]["timings"] if stored else {}


def main() -> None:
    programs = {"this": str(Path(sys.executable).with_name("premia"))}
    if len(sys.argv) > 1:
        programs["other"] = str(Path(sys.argv[1]).absolute())
    for program in programs.values():
        run(program, "")
    rows, stages = [], []
    for arguments, status in COMMANDS.items():
        row: dict[str, str | float] = {"command": f"premia {arguments}"}
        rounds = [[run(p, arguments, status) for p in programs.values()] for _ in range(REPEATS)]
        for side, own in zip(programs, zip(*rounds, strict=True), strict=True):
            runs = sorted(own, key=_seconds)
            seconds, timings = runs[REPEATS // 2]
            row[f"{side}, s"] = seconds
            if timings:
                rest = seconds - sum(timings.values())
                stages.append({"run": f"{side} {arguments}", **timings, "start and exit": rest})
        rows.append(row)
    print_table(f"From launch to exit (median of {REPEATS})", rows)
    print_table("Seconds by stage", stages)


def _seconds(run: tuple[float, dict[str, float]]) -> float:
    return run[0]


if __name__ == "__main__":
    main()
