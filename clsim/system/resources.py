"""The cores and the memory that this process may use, in a container or a batch job too."""

import gc
import os
from collections.abc import Iterator
from contextlib import suppress
from math import ceil
from pathlib import Path

from clsim.errors import InputError

_ALWAYS_FITS = 2**24
_OWN_GROUPS, _GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# What Slurm, PBS, Grid Engine and LSF granted: not every cluster enforces it.
_GRANTED_CORES = (
    "SLURM_CPUS_PER_TASK",
    "SLURM_CPUS_ON_NODE",
    "NCPUS",
    "NSLOTS",
    "LSB_DJOB_NUMPROC",
)
_MEMORY_FILES = (  # limit, usage, and the prefix in memory.stat: cgroups v2, then v1
    ("memory.max", "memory.current", ""),
    ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
)


def require_memory(size: float, mend: str) -> None:
    if size > _ALWAYS_FITS and size > (free := available_memory()):
        raise InputError(
            f"this needs about {size / 1e9:,.2f} GB of memory, and {free / 1e9:,.2f} GB are free. "
            f"{mend}"
        )


def collect_seldom() -> None:
    """For our own processes. Importing torch makes a million objects that live for ever."""
    gc.set_threshold(50_000, 10, 10)


def cores() -> int:
    from loky import cpu_count  # it heeds affinity, but only the outermost cgroup

    limits = [cpu_count(), *map(_granted, _GRANTED_CORES)]
    for group in _cgroups("cpu"):
        for names in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
            with suppress(OSError, ValueError):  # absent, or "max"
                quota, period = " ".join((group / name).read_text() for name in names).split()
                limits.append(ceil(int(quota) / int(period)))
    return min(limit for limit in limits if limit > 0)


def available_memory() -> int:
    import psutil

    free = [psutil.virtual_memory().available]
    for group in _cgroups("memory"):
        for limit, usage, prefix in _MEMORY_FILES:
            with suppress(OSError, ValueError, KeyError):  # absent, or "max"
                room = int((group / limit).read_text()) - int((group / usage).read_text())
                stat = dict(map(str.split, (group / "memory.stat").read_text().splitlines()))
                # Cached files count as used, and make way.
                free.append(room + sum(int(stat[f"{prefix}{a}active_file"]) for a in ("", "in")))
    per_core = _granted("SLURM_MEM_PER_CPU") * _granted("SLURM_CPUS_ON_NODE")
    if megabytes := _granted("SLURM_MEM_PER_NODE") or per_core:
        free.append(megabytes * 2**20 - psutil.Process().memory_info().rss)
    return max(0, min(free))


def _granted(variable: str) -> int:
    value = os.environ.get(variable, "")
    return int(value) if value.isdecimal() else 0


def _cgroups(controller: str) -> Iterator[Path]:
    """The folders of this process's control group and those above it, any of which may limit it."""
    for line in _OWN_GROUPS.read_text().splitlines() if _OWN_GROUPS.exists() else ():
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            own = Path(path.lstrip("/"))
            yield from (_GROUPS / controllers / part for part in (own, *own.parents))
