"""The engine on NN-3: what the cache and a second core save, and one run on a Ray cluster.

    python -m benchmarks.engine [reuse] [cores] [paper] [cluster]

With no argument it runs the first two. `cluster` needs Linux, `ip` and user namespaces.
"""

import json
import os
import secrets
import shutil
import subprocess
import sys
import time

import numpy as np
import pandas as pd

from benchmarks.harness import print_table
from benchmarks.inputs import SIZES, Size
from benchmarks.pipeline import command_line
from benchmarks.sweeps import FOLDER, LOOPBACK_ONLY, command, premia, results
from premia.backtest.ray_cluster import PRIVATE_RAY

SIZE = Size(500, 360, 20)
NN3 = ("model=nn3", "tracker=none")
# Each fit signs a file with the process that runs its node, so that a run shows where it was.
SIGNED = """
import os, pathlib
from premia.api import register
from premia.models.network import NN3

@register("signed")
class Signed(NN3):
    def fit(self, window):
        pathlib.Path({folder!r}, f"{{os.getppid()}} {{window.seed}}").touch()
        return super().fit(window)
"""


def misses(run: str) -> int:
    return json.loads((FOLDER / run / "run.json").read_text())["cache"]["misses"]


def reuse() -> None:
    """The new month brings a listing whose name sorts first."""
    path, macro = SIZE.files()
    whole = pd.read_parquet(path)
    last = whole["date"] == whole["date"].max()
    listing = whole[last].tail(1).assign(asset=np.min(whole["asset"]) - 1)
    data = ("data=file", "data.path=panel.parquet", f"data.macro={macro}", "data.returns=excess")
    whole[~last].to_parquet(FOLDER / "panel.parquet")
    seconds = {"from an empty cache": premia(*NN3, *data, "hydra.run.dir=first")}
    pd.concat([whole, listing]).to_parquet(FOLDER / "panel.parquet")
    seconds["a new month"] = premia(*NN3, *data, "hydra.run.dir=month")
    other = ("uncertainty=mc_dropout", "hydra.run.dir=other")
    seconds["another uncertainty"] = premia(*NN3, *data, *other)
    whole_run = seconds["from an empty cache"]
    rows = [
        {"run": name, "seconds": s, "share": s / whole_run, "cache misses": misses(run)}
        for (name, s), run in zip(seconds.items(), ("first", "month", "other"), strict=True)
    ]
    print_table(f"NN-3 on {SIZE}", rows)


def cores() -> None:
    common = (*NN3, "cache.enabled=false")
    one = premia(*common, "workers=1", "hydra.run.dir=one")
    default = premia(*common, "hydra.run.dir=default")
    assert results("one") == results("default")
    row = {"workers=1, s": one, "by default, s": default, "speed-up": one / default}
    print_table(f"`premia model=nn3` on {os.cpu_count()} cores, with identical files", [row])


def paper() -> None:
    cost, _ = command_line(SIZES["paper"], *NN3)
    print_table(f"NN-3 on {SIZES['paper']}", [{"seconds": cost.seconds, "peak GB": cost.peak_gb}])


def cluster() -> None:
    """In a namespace with loopback alone, and with Ray's outside probes off."""
    (home := FOLDER / "home").mkdir()
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    private = PRIVATE_RAY | {"HOME": str(home), "RAY_AUTH_TOKEN": secrets.token_hex()}
    isolated = (*LOOPBACK_ONLY, "unshare", "--pid", "--fork", "--mount-proc", "--kill-child")
    inside = [sys.executable, "-c", "from benchmarks.engine import two_nodes; two_nodes()"]
    subprocess.run([*isolated, *inside], env=os.environ | private, check=True)


def two_nodes() -> None:
    from ray.cluster_utils import Cluster

    (signatures := FOLDER / "signatures").mkdir()
    (FOLDER / "plugins").mkdir()
    (FOLDER / "plugins/signed.py").write_text(SIGNED.format(folder=str(signatures)))
    small = ("data.assets=100", "data.months=240", "model.ensemble=2", "model.epochs=3")
    run = ("model=signed", *small, "risk=factor", "cache.enabled=false", "tracker=none")

    def nodes() -> set[str]:
        return {file.name.split()[0] for file in signatures.iterdir()}

    def forget() -> None:
        for file in signatures.iterdir():
            file.unlink()

    premia(*run, "workers=1", "hydra.run.dir=one")
    premia(*run, "workers=2", "hydra.run.dir=two")
    size = {"num_cpus": 1, "object_store_memory": 200_000_000}
    ray = Cluster(initialize_head=True, head_node_args={"include_dashboard": False, **size})
    second = ray.add_node(**size)
    on_ray = ("executor=ray", f"executor.address={ray.address}")
    forget()
    premia(*run, *on_ray, "hydra.run.dir=ray")
    assert len(nodes()) == 2
    forget()
    line = command(*run, *on_ray, "hydra.run.dir=lost")
    process = subprocess.Popen(line, cwd=FOLDER, stdout=subprocess.DEVNULL)
    while len(nodes()) < 2:
        assert process.poll() is None
        time.sleep(0.01)
    ray.remove_node(second, allow_graceful=False)  # in the middle of a refit
    assert process.wait() == 0
    runs = {"workers=2": "two", "Ray, two nodes": "ray", "Ray, one node killed": "lost"}
    assert all(results(folder) == results("one") for folder in runs.values())
    rows = [
        {"run": name, "files as on one worker": len(results(f)["."])} for name, f in runs.items()
    ]
    print_table("A small NN-3", rows)


def main() -> None:
    parts = {part.__name__: part for part in (reuse, cores, paper, cluster)}
    for name in sys.argv[1:] or ["reuse", "cores"]:
        shutil.rmtree(FOLDER, ignore_errors=True)
        FOLDER.mkdir(parents=True)
        parts[name]()


if __name__ == "__main__":
    main()
