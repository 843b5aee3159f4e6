"""The memory and the cores that this process may use, also inside a container."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

_MEMBERSHIP = Path("/proc/self/cgroup")
_GROUPS = Path("/sys/fs/cgroup")
_MEMORY_FILES = {
    "": ("memory.max", "memory.current", "inactive_file"),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
}
"""For versions 2 and 1 of control groups: the limit, the use, and the part that can be freed."""


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def free_memory() -> int:
    return min([psutil.virtual_memory().available, *_left_in_control_groups()])


def free_addresses() -> float:
    """What `ulimit -v` leaves. Memory counts against it even before it is touched."""
    if not hasattr(psutil, "RLIMIT_AS"):
        return float("inf")
    process = psutil.Process()
    limit, _ = process.rlimit(psutil.RLIMIT_AS)
    return float("inf") if limit == psutil.RLIM_INFINITY else limit - process.memory_info().vms


def _left_in_control_groups() -> Iterator[int]:
    for line in _MEMBERSHIP.read_text().splitlines() if _MEMBERSHIP.exists() else ():
        _, controller, path = line.split(":", 2)
        if controller in _MEMORY_FILES:
            limit, use, idle = _MEMORY_FILES[controller]
            own = Path(path.lstrip("/"))
            for group in (_GROUPS / controller / each for each in (own, *own.parents)):
                with suppress(OSError, ValueError):  # The group sets no limit.
                    left = int((group / limit).read_text()) - int((group / use).read_text())
                    figures = (group / "memory.stat").read_text().split()
                    yield left + int(figures[figures.index(idle) + 1])
