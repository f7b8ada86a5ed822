"""The W&B tracker against a stand-in server on loopback. No part reaches a real one."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import yaml

from benchmarks.harness import ROOT, print_table, timed
from premia.store import find_runs
from tests.wandb_server import Server

PREMIA = (sys.executable, "-m", "premia.app", "cache.enabled=false")
WANDB = (sys.executable, "-m", "wandb")
SHORT = ("data=small_market", "model=ols", "workers=1")


def run(*command: str | Path, server: Server, folder: str) -> float:
    """The command's wall time, with none of the user's W&B settings."""
    own = {name: value for name, value in os.environ.items() if not name.startswith("WANDB_")}
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    scratch = {"WANDB_CONFIG_DIR": folder, "WANDB_CACHE_DIR": folder, "PATH": path}
    environment = own | server.environment | scratch
    options = {"cwd": folder, "env": environment, "check": True, "capture_output": True}
    return timed(lambda: subprocess.run(command, **options))[1]


def cost(folder: str, repeats: int = 3) -> None:
    """What tracking adds to a short run. The job waits for W&B only once its folder is final."""
    cases = {
        "tracker=none": ("tracker=none", None),
        "the default, offline": ("tracker=wandb", None),
        "online": ("tracker=online", None),
        "online, the server never answers": ("tracker=online", "."),
        "online, it hangs once the run is open": ("tracker=online", "file_stream|upload"),
    }
    seconds: dict[str, list[tuple[float, float]]] = {name: [] for name in cases}
    for _ in range(repeats):
        for name, (tracker, hangs) in cases.items():
            with Server(hangs) as server:
                whole = run(*PREMIA, *SHORT, tracker, server=server, folder=folder)
                final = max(file.stat().st_mtime for file in Path(folder).rglob("run.json"))
                seconds[name].append((whole, time.time() - final))
    columns = ("seconds", "of which after the folder is final")
    rows = [
        {"": name} | dict(zip(columns, np.min(times, axis=0), strict=True))
        for name, times in seconds.items()
    ]
    print_table(f"A short run (best of {repeats})", rows)


def live(folder: str) -> None:
    """When NN-3's first curves reach the server."""
    with Server() as server:
        start = time.monotonic()
        seconds = run(*PREMIA, "model=nn3", "tracker=online", server=server, folder=folder)
    (logged,) = server.runs.values()
    rows = zip(logged.history, logged.arrivals, strict=True)
    first = min(arrival for row, arrival in rows if "training/epochs" in row) - start
    row = {"run, s": seconds, "first curves, s": first, "share": first / seconds}
    print_table("premia model=nn3", [row | {"rows": len(logged.history)}])


def agent(folder: str) -> None:
    """The shipped sweep file, on a small market, with two trials that the server proposes."""
    sweep = yaml.safe_load((ROOT / "examples" / "wandb_sweep.yaml").read_bytes())
    sweep["command"][1:1] = ["data=small_market", "model.ensemble=2", "workers=1"]
    (file := Path(folder, "sweep.yaml")).write_text(yaml.safe_dump(sweep))
    ends = [{k: span[end] for k, span in sweep["parameters"].items()} for end in ("min", "max")]
    with Server(trials=ends) as server:
        run(*WANDB, "sweep", "--project", "premia", file, server=server, folder=folder)
        run(*WANDB, "agent", "team/premia/search", server=server, folder=folder)
    stored = [own.info.validation_loss for own in find_runs([folder])]
    rows = [
        {
            "name": logged.fields["displayName"],
            "exit code": logged.exit_code,
            "validation_loss": logged.summary["validation_loss"],
            "as in its folder": logged.summary["validation_loss"] in stored,
        }
        for logged in server.runs.values()
    ]
    print_table("wandb agent", rows)


if __name__ == "__main__":
    parts = {"cost": cost, "live": live, "agent": agent}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=parts)
    for part in parser.parse_args().parts:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            parts[part](scratch)
