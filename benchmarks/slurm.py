"""Sweeps on a real SLURM of one node, which lives and ends in namespaces of its own.

    python -m benchmarks.slurm

It needs root, and Debian's slurmctld, slurmd, slurm-client and munge. The daemons can reach
loopback only. The time limit of two minutes is the shortest that leaves a job time to start.
"""

import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path

import psutil

from benchmarks.harness import print_table, timed
from premia.store import find_runs

ISOLATED = ("unshare", "--net", "--pid", "--fork", "--mount-proc", "--kill-child")
SMALL = ("data=small_market", "tracker=none")
CONFIG = """\
ClusterName=trial
SlurmctldHost={host}(127.0.0.1)
SlurmUser=root
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
SlurmctldLogFile={folder}/slurmctld.log
SlurmdLogFile={folder}/slurmd.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
NodeName={host} NodeAddr=127.0.0.1 CPUs=2
PartitionName=main Nodes=ALL Default=YES State=UP
"""
# It notes its process, then outlasts any time limit unless it has been started before.
SLOW_PLUGIN = """\
import os, time
from pathlib import Path
from premia.api import register
from premia.models.linear import OLS

@register("slow")
class Slow(OLS):
    def fit(self, window):
        if not Path("pid").exists():
            Path("pid").write_text(str(os.getpid()))
            time.sleep(3600)
        return super().fit(window)
"""


def start_cluster(folder: Path) -> None:
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    # SLURM resolves no address on a machine that has only 127.0.0.1.
    subprocess.run(["ip", "address", "add", "127.0.0.2/8", "dev", "lo"], check=True)
    for name in ("state", "spool"):
        (folder / name).mkdir()
    (folder / "slurm.conf").write_text(CONFIG.format(host=socket.gethostname(), folder=folder))
    os.environ["SLURM_CONF"] = str(folder / "slurm.conf")
    (folder / "munge.key").write_bytes(os.urandom(64))
    (folder / "munge.key").chmod(0o600)
    files = [f"--{kind}-file={folder}/munge.{kind}" for kind in ("key", "pid", "log", "seed")]
    subprocess.run(["munged", "--force", f"--socket={folder}/munge.socket", *files], check=True)
    for daemon in ("slurmctld", "slurmd"):
        subprocess.run([daemon], check=True)
    subprocess.run(["srun", "--immediate=60", "true"], check=True)


def premia(*arguments: str) -> tuple[subprocess.CompletedProcess[str], float]:
    line = [sys.executable, "-m", "premia.app", "-m", *SMALL, *arguments]
    return timed(lambda: subprocess.run(line, capture_output=True, text=True, timeout=480))


def checksums(folder: str) -> list[dict[str, str]]:
    runs = find_runs([folder])
    return [{k: v for k, v in run.info.checksums.items() if ".hydra" not in k} for run in runs]


def job_array() -> None:
    sweep = ("model=ols,lasso", "residual=iid,factor", "cache.enabled=false")
    done, seconds = premia(*sweep, "hydra/launcher=submitit_slurm", "hydra.sweep.dir=slurm")
    assert done.returncode == 0, done.stderr
    premia(*sweep, "hydra.sweep.dir=basic")
    files = checksums("slurm")
    assert len(files) == 4 and files == checksums("basic")
    row = {"jobs": len(files), "files identical to basic": sum(map(len, files)), "s": seconds}
    print_table("A job array", [row])


def time_limit() -> None:
    """submitit has SLURM signal the job before its limit, and requeues it if it may."""
    Path("plugins").mkdir()
    Path("plugins/slow.py").write_text(SLOW_PLUGIN)
    limit = ("hydra.launcher.timeout_min=2", "hydra.launcher.signal_delay_s=60")
    sweep = ("model=slow,ols", "workers=1", "hydra/launcher=submitit_slurm", *limit)
    done, seconds = premia(*sweep, "hydra.sweep.dir=limited")
    slow, quick = find_runs(["limited"])
    time.sleep(1)
    pid = int(Path("pid").read_text())
    assert not psutil.pid_exists(pid) or psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    assert (done.returncode, slow.status, quick.status) == (1, "failed", "finished"), done.stderr
    again, _ = premia(*sweep, "hydra.sweep.dir=limited")
    assert again.returncode == 0, again.stderr
    reason = re.sub(r"\s+", " ", slow.error or "")
    print_table("A job past its time limit; the rerun finished", [{"s": seconds, "error": reason}])


def main() -> None:
    if os.getpid() != 1:
        if missing := [
            name for name in ("slurmctld", "slurmd", "munged") if not shutil.which(name)
        ]:
            sys.exit(f"This needs {', '.join(missing)}.")
        sys.exit(subprocess.run([*ISOLATED, sys.executable, "-m", "benchmarks.slurm"]).returncode)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder, chdir(folder):
        start_cluster(Path(folder))
        print(subprocess.getoutput("sinfo --version"))
        job_array()
        time_limit()


if __name__ == "__main__":
    main()
