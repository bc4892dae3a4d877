import os

import pytest

from clsim import InputError
from clsim.study.progress import Display
from clsim.study.runner import Runner
from clsim.study.scheduler import Execution
from clsim.system import resources

MB = 2**20
V2 = {
    "self": "0::/job/step",
    "job/step/cpu.max": "max 100000",
    "job/step/memory.max": "max",
    "job/cpu.max": "250000 100000",
    "job/memory.max": 100 * MB,
    "job/memory.current": 90 * MB,
    "job/memory.stat": f"anon 1\nactive_file {5 * MB}\ninactive_file {15 * MB}",
}
V1 = {  # in a container, which sees its own group as the root
    "self": "4:memory:/docker/abc\n1:cpu,cpuacct:/docker/abc\n0::/",
    "cpu,cpuacct/cpu.cfs_quota_us": 300000,
    "cpu,cpuacct/cpu.cfs_period_us": 100000,
    "memory/memory.limit_in_bytes": 100 * MB,
    "memory/memory.usage_in_bytes": 90 * MB,
    "memory/memory.stat": f"total_active_file 0\ntotal_inactive_file {20 * MB}",
}


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """One of 64 cores, with these files for its control groups."""
    monkeypatch.setattr("loky.cpu_count", lambda: 64)
    monkeypatch.setattr(resources, "_OWN_GROUPS", tmp_path / "self")
    monkeypatch.setattr(resources, "_GROUPS", tmp_path)
    for name in list(os.environ):
        if name.startswith("SLURM_") or name in resources._GRANTED_CORES:
            monkeypatch.delenv(name)

    def write(files):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{content}\n")

    return write


@pytest.mark.parametrize("files", [V1, V2], ids=["v1", "v2"])
def test_a_control_group_limits_cores_and_memory(machine, files):
    assert resources.cores() == 64
    machine(files)
    assert (resources.cores(), resources.available_memory()) == (3, 30 * MB)
    with pytest.raises(InputError, match=r"0\.03 GB are free"):
        resources.require_memory(40 * MB, "")


def test_a_batch_job_limits_cores_and_memory(machine, monkeypatch):
    monkeypatch.setenv("SLURM_CPUS_ON_NODE", "4")
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "0")  # Slurm's word for all of it
    assert resources.cores() == 4 and resources.available_memory() > 4 * MB
    monkeypatch.setenv("SLURM_MEM_PER_CPU", "1")
    assert resources.available_memory() < 4 * MB


@pytest.mark.parametrize(("gigabytes", "jobs"), [(100, 6), (1.2, 2), (0.1, 1)])
def test_the_default_jobs_fit_in_the_cores_and_the_memory(machine, monkeypatch, gigabytes, jobs):
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "12")
    monkeypatch.setattr(resources, "available_memory", lambda: int(gigabytes * 1e9))
    assert Runner(Execution(threads=2), Display())._default_jobs([]) == jobs
