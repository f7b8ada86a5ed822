"""Sweeps: what the cache and a second worker save, the four launchers, and survival.

    python -m benchmarks.sweeps [strategies] [workers] [launchers] [cluster] [kills] [disk]

With no argument it runs the first two, which are timed. The rest need Linux.
"""

import os
import random
import secrets
import shutil
import signal
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

from benchmarks.harness import SCRATCH, print_table, timed
from premia.app.run_folder import find_runs
from premia.backtest.ray_cluster import PRIVATE_RAY

FOLDER = SCRATCH / "sweeps"
LOOPBACK_ONLY = ("unshare", "-rn", "sh", "-c", 'ip link set lo up && exec "$@"', "-")
SMALL = ("data.assets=100", "data.months=180", "data.characteristics=10", "tracker=none")
TINY_NN3 = "defaults: [nn3, _self_]\nensemble: 2\nepochs: 3\n"


def command(*arguments: str) -> list[str]:
    return [sys.executable, "-m", "premia.app", *arguments]


def premia(*arguments: str, prefix: tuple[str, ...] = ()) -> float:
    """Seconds for a command that must succeed."""
    line = [*prefix, *command(*arguments)]
    done, seconds = timed(lambda: subprocess.run(line, cwd=FOLDER, capture_output=True, text=True))
    assert done.returncode == 0, done.stderr
    return seconds


def results(folder: Path | str) -> dict[str, dict[str, bytes]]:
    """The bytes of every result file of every finished run, by job."""
    return {
        os.path.relpath(run.path, FOLDER / folder): {
            name: (run.path / name).read_bytes()
            for name in run.info.files
            if name != "tracker" and not name.startswith(".hydra")
        }
        for run in find_runs([FOLDER / folder])
        if run.status == "finished"
    }


def strategies() -> None:
    """From an empty cache. One run is the time from the launch until the second job starts."""
    start = time.time()
    settings = ("sorts.groups=10,5", "trading.cost=0.005,0,0.001,0.002,0.01")
    ten = premia("-m", "model=nn3", *settings, "hydra.sweep.dir=ten")
    later = [run.info for run in find_runs([FOLDER / "ten"])[1:]]
    one, refits = later[0].started.timestamp() - start, sum(i.cache["misses"] for i in later)
    assert len({job["forecasts.parquet"] for job in results("ten").values()}) == 1
    row = {"one run, s": one, "ten settings, s": ten, "ratio": ten / one, "later misses": refits}
    row["each further setting, s"] = (ten - one) / 9
    print_table("Ten strategy settings on one NN-3 fit (default data, W&B offline)", [row])


def workers() -> None:
    """Short jobs, where each process's imports show. Both sides give a job one core."""
    jobs = ("seed=range(8)", "uncertainty=clustered", "workers=1")
    sweep = ("-m", *jobs, "cache.enabled=false", "tracker=none")
    one = premia(*sweep, "hydra.sweep.dir=serial")
    two = premia(*sweep, "hydra/launcher=joblib", "hydra.launcher.n_jobs=2", "hydra.sweep.dir=two")
    assert results("serial") == results("two")
    row = {"one worker, s": one, "two workers, s": two, "speed-up": one / two}
    print_table("Eight lasso jobs with clustered errors (default data)", [row])


def launchers() -> None:
    """No cache, so that each launcher computes everything."""
    (FOLDER / "conf/model").mkdir(parents=True)
    (FOLDER / "conf/model/tiny_nn3.yaml").write_text(TINY_NN3)
    common = (*SMALL, "cache.enabled=false", "--config-dir=conf")
    premia(*common, "model=tiny_nn3", "residual=factor", "hydra.run.dir=alone")
    rows = []
    for launcher in ("basic", "joblib", "ray", "submitit_local"):
        sweep = ("-m", "model=ols,lasso,tiny_nn3", "residual=iid,factor")
        where = (f"hydra/launcher={launcher}", f"hydra.sweep.dir={launcher}")
        premia(*common, *sweep, *where, prefix=LOOPBACK_ONLY)
        jobs = results(launcher)
        assert jobs == results("basic") and jobs["5"] == results("alone")["."]
        rows.append({"launcher": launcher, "identical files": sum(map(len, jobs.values()))})
    print_table("model=ols,lasso,nn3 residual=iid,factor (a small NN-3)", rows)


def cluster() -> None:
    """A Ray cluster that is already running, in another folder, and ends with its namespace."""
    (home := FOLDER / "home").mkdir()
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    start = (
        f"(cd home && {Path(sys.executable).with_name('ray')} start --head --port=6399 "
        "--include-dashboard=false --disable-usage-stats --object-store-memory=100000000)"
    )
    variables = PRIVATE_RAY | {"HOME": home, "RAY_AUTH_TOKEN": secrets.token_hex()}
    private = ("env", *(f"{key}={value}" for key, value in variables.items()))
    isolated = (*LOOPBACK_ONLY, "unshare", "--pid", "--fork", "--mount-proc", *private)
    sweep = ("-m", *SMALL, "model=ols,lasso", "cache.enabled=false")
    ray = ("hydra/launcher=ray", "hydra.launcher.ray.init.address=127.0.0.1:6399")
    prefix = (*isolated, "sh", "-c", f'{start} && "$@"', "-")
    premia(*sweep, *ray, "hydra.sweep.dir=cluster", prefix=prefix)
    premia(*sweep, "hydra.sweep.dir=basic")
    assert results("cluster") == results("basic")
    print_table("An existing Ray cluster", [{"jobs identical to basic": len(results("cluster"))}])


def kills() -> None:
    """Each attempt is killed at a random moment, and resumes in the same folder and cache."""
    sweep = ("-m", *SMALL, "split.refit_every=2", "model=ols,lasso")
    whole = premia(*sweep, "cache.enabled=false", "hydra.sweep.dir=whole")
    expected, cache = results("whole"), FOLDER / "cache_killed"
    resume = (*sweep, f"cache.dir={cache.name}", "hydra.sweep.dir=killed")
    (FOLDER / "killed").mkdir()
    moments, seen, killed = random.Random(0), Counter[str](), 0
    while killed < 20:
        if killed % 4 == 0:  # or the later kills would find no refit in flight
            shutil.rmtree(cache, ignore_errors=True)
        before = set(cache.glob("[!p]*"))
        quiet = subprocess.DEVNULL
        process = subprocess.Popen(
            command(*resume), cwd=FOLDER, stdout=quiet, stderr=quiet, start_new_session=True
        )
        time.sleep(moments.uniform(0.15, 0.9) * whole)
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
            killed += 1
        process.wait()
        time.sleep(0.2)  # until its child is gone too
        seen.update(run.status for run in find_runs([FOLDER / "killed"]))
        assert all(files == expected[job] for job, files in results("killed").items())
        assert before <= set(cache.glob("*"))
    premia(*resume)
    assert results("killed") == expected and seen.keys() <= {"finished", "crashed"}
    print_table("Job folders seen after 20 kills; all finished ones were right", [dict(seen)])


def disk() -> None:
    """The cache and the run share a disk that fills up, and is then enlarged."""
    premia(*SMALL, "cache.enabled=false", "hydra.run.dir=roomy")
    (FOLDER / "disk").mkdir()
    run = (*SMALL, "cache.dir=disk/cache", "hydra.run.dir=disk/run")
    rows = []
    for size in ("16k", "200k", "600k", "1m", "1500k", "2m", "4m"):
        script = (
            f'mount -t tmpfs -o size={size} none disk; "$@"; cp -r disk/run full_{size}; '
            f'mount -o remount,size=100m disk; "$@" && cp -r disk/run freed_{size}'
        )
        premia(*run, prefix=("unshare", "-rm", "sh", "-c", script, "-"))
        (full,) = find_runs([FOLDER / f"full_{size}"])
        assert results(f"full_{size}") in ({}, results("roomy"))
        assert results(f"freed_{size}") == results("roomy")
        rows.append({"disk": size, "status": full.status, "error": full.error or ""})
    print_table("A full disk; every rerun with room gave the right files", rows)


def main() -> None:
    parts = {part.__name__: part for part in (strategies, workers, launchers, cluster, kills, disk)}
    for name in sys.argv[1:] or ["strategies", "workers"]:
        shutil.rmtree(FOLDER, ignore_errors=True)
        FOLDER.mkdir(parents=True)
        parts[name]()


if __name__ == "__main__":
    main()
