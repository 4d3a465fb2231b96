"""How much memory this process may still take. In a container that is less than the host has."""

from contextlib import suppress
from pathlib import Path, PurePosixPath

# For each version of Linux's control groups: its folder, and the names of the limit, the use and the idle file cache.
_VERSION_2 = "", "memory.max", "memory.current", "inactive_file"
_VERSION_1 = "memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"


def available_memory(root: Path = Path("/")) -> int:
    """The least of the bytes that the host has available and that each enclosing control group has left."""
    import psutil

    room = [psutil.virtual_memory().available]
    membership = root / "proc/self/cgroup"
    for line in membership.read_text().splitlines() if membership.exists() else []:
        _, controllers, path = line.split(":", 2)
        if controllers and "memory" not in controllers.split(","):
            continue
        mount, *names = _VERSION_1 if controllers else _VERSION_2
        group = PurePosixPath(path.lstrip("/"))
        # A container may see its own group at the top of the mount, whatever path it is told.
        for folder in (group, *group.parents):
            # A group with no limit has no such file, or has "max" in it.
            with suppress(OSError, ValueError):
                room.append(_room(root / "sys/fs/cgroup" / mount / folder, *names))
    return max(min(room), 0)


def _room(group: Path, limit: str, use: str, cache: str) -> int:
    left = int((group / limit).read_text()) - int((group / use).read_text())
    with suppress(OSError):
        left += int(dict(map(str.split, (group / "memory.stat").read_text().splitlines())).get(cache, 0))
    return left
