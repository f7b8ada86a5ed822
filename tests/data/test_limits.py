from types import SimpleNamespace

import psutil
import pytest

from premia import api
from premia.core.errors import PremiaError
from premia.data import memory

GB = 10**9


@pytest.fixture
def groups(tmp_path, monkeypatch):
    """Write control groups for a machine with 100 GB free."""
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=100 * GB))
    monkeypatch.setattr(memory, "_MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(memory, "_GROUPS", tmp_path)

    def write(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")

    return write


def test_a_slurm_job_is_limited_above_its_task(groups):
    job = "system.slice/slurmstepd.scope/job_7"
    groups({"membership": f"0::/{job}/step_0/task_0"})
    groups({f"{job}/memory.max": 8 * GB, f"{job}/memory.stat": f"anon {GB}\nfile {5 * GB}"})
    groups({f"{job}/step_0/memory.max": "max", f"{job}/step_0/memory.stat": "anon 5"})
    assert memory.available_memory() == 7 * GB


def test_version_1_of_control_groups(groups):
    job = "memory/slurm/uid_1/job_7"
    groups({"membership": "5:cpu,cpuacct:/other\n4:memory:/slurm/uid_1/job_7\n0::/"})
    groups({f"{job}/memory.limit_in_bytes": 4 * GB, f"{job}/memory.stat": f"total_rss {GB}"})
    assert memory.available_memory() == 3 * GB


def test_a_container_sees_its_limit_at_the_root_and_a_laptop_has_none(groups):
    assert memory.available_memory() == 100 * GB
    groups({"membership": "0::/", "memory.max": 2 * GB, "memory.stat": "anon 0"})
    assert memory.available_memory() == 2 * GB


@pytest.mark.parametrize("name", ["market", "allena_sim"])
@pytest.mark.parametrize(
    "size", [{"assets": 100_000_000}, {"assets": 100_000, "months": 2000, "characteristics": 2000}]
)
def test_a_simulation_that_cannot_fit_is_refused(name, size):
    with pytest.raises(PremiaError, match=r"data\.assets"):
        api.run({"name": name, **size})
