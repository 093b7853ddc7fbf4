"""This process's share of its host: of the cores, the memory and the GPUs.

A container or a batch scheduler may set limits, which a job's other processes may share.
"""

import math
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

CGROUPS, OWN_CGROUPS, DEVICE_FILES = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup"), Path("/dev")


class LocalRank(NamedTuple):
    """This is process `index` of the `size` that share something."""

    index: int = 0  # type: ignore[assignment]
    size: int = 1

    @classmethod
    def among(cls, keys: Sequence[object], process: int) -> "LocalRank":
        """Given what each process of a job has."""
        return cls(keys[:process].count(keys[process]), keys.count(keys[process]))


_joined: dict[str, LocalRank] = {}  # by what is shared, once the processes have told each other


def record_neighbours(host: LocalRank, gpus: LocalRank) -> None:
    _joined.update(host=host, gpus=gpus)


def local_rank(of: str = "host") -> LocalRank:
    """Among the processes that share the "host", or its "gpus". Until they join, mpirun or srun tells."""
    given = os.environ
    if of in _joined:
        return _joined[of]
    if "OMPI_COMM_WORLD_LOCAL_SIZE" in given:
        return LocalRank(int(given["OMPI_COMM_WORLD_LOCAL_RANK"]), int(given["OMPI_COMM_WORLD_LOCAL_SIZE"]))
    # Such as "2(x3),1". A batch script is one process, and has only SLURM_TASKS_PER_NODE.
    runs = re.findall(r"(\d+)(?:\(x(\d+)\))?", given.get("SLURM_STEP_TASKS_PER_NODE", ""))
    tasks = [int(number) for number, nodes in runs for _ in range(int(nodes or 1))]
    node = int(given.get("SLURM_NODEID", 0))
    return LocalRank(int(given.get("SLURM_LOCALID", 0)), tasks[node]) if node < len(tasks) else LocalRank()


def _cgroup_limits(*names: str) -> Iterator[list[int]]:
    """The numbers in these files, from our control groups and each above them, where a limit is set."""
    for line in OWN_CGROUPS.read_text().splitlines() if OWN_CGROUPS.exists() else ():
        _, controller, group = line.split(":", 2)
        for level in Path(group.lstrip("/")), *Path(group.lstrip("/")).parents:
            files = [CGROUPS / controller / level / name for name in names]
            if all(file.exists() for file in files):
                fields = [field for file in files for field in file.read_text().split()]
                if fields and all(field.isdecimal() for field in fields):  # no limit is "max" or -1
                    yield [int(field) for field in fields]


def machine_memory() -> int:
    """The machine's memory, or less if a container or a batch scheduler has set a limit."""
    import psutil

    limits = *_cgroup_limits("memory.max"), *_cgroup_limits("memory.limit_in_bytes")
    return min([psutil.virtual_memory().total, *(limit for (limit,) in limits)])


def cores() -> int:
    """The cores that this process may use: those it can run on, within its share of any quota."""
    quotas = *_cgroup_limits("cpu.max"), *_cgroup_limits("cpu.cfs_quota_us", "cpu.cfs_period_us")
    machine = os.cpu_count() or 1
    allocated = int(os.environ.get("SLURM_CPUS_ON_NODE", machine))
    shared = min([machine, allocated, *(math.ceil(quota / period) for quota, period in quotas)])
    own = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else machine
    return max(1, min(own, shared // local_rank().size))


def visible_gpus() -> int:
    """How many CUDA would find. Asking JAX would start it, and take most of the memory of each."""
    if (listed := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        return len([name for name in listed.split(",") if name.strip() not in ("", "-1", "NoDevFiles")])
    return len(list(DEVICE_FILES.glob("nvidia[0-9]*")))


def own_gpus() -> range:
    """This process's equal share of the visible GPUs, by their place among them; one, if they are few."""
    visible, rank = visible_gpus(), local_rank("gpus")
    if visible <= int(os.environ.get("SLURM_GPUS_PER_TASK", "0").rpartition(":")[2]):  # such as "h100:2"
        return range(visible)  # Slurm has hidden the other tasks'
    each = max(1, visible // rank.size)
    first = rank.index * each % visible
    return range(first, first + each)
