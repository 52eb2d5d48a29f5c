"""The share of the processors that a container or a service is allowed."""

import contextlib
import functools
import math
from pathlib import Path, PurePosixPath

# Version 2 of Linux's control groups has the quota and its period in one file; version 1, in two.
_QUOTA_FILES = {"": ["cpu.max"], "cpu": ["cpu.cfs_quota_us", "cpu.cfs_period_us"]}


@functools.cache
def cpu_quota(root: Path = Path("/")) -> float:
    """Return the least quota of this process's control group and those above it, in whole cores.

    A container may see its own group as the top one, under a path that names the host's.
    """
    quotas = [math.inf]
    with contextlib.suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            group = PurePosixPath(path.lstrip("/"))
            for controller in _QUOTA_FILES.keys() & controllers.split(","):
                mount, names = root / "sys/fs/cgroup" / controller, _QUOTA_FILES[controller]
                quotas += [_quota(mount / folder, names) for folder in (group, *group.parents)]
    return min(quotas)


def _quota(folder: Path, names: list[str]) -> float:
    try:
        quota, period = (
            int(word) for name in names for word in (folder / name).read_text().split()
        )
    except OSError, ValueError:  # There is no such group, or its quota is "max"
        return math.inf
    return math.ceil(quota / period) if quota > 0 else math.inf
