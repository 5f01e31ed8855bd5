"""What is too large, and how much memory there is."""

import os
from pathlib import Path

from gasworks.errors import InputError

MAX_VERTICES = 2**31 - 2  # an index is an int32
MAX_EDGES = 2**40
MAX_LINE = 2**24  # bytes in a row of text
MAX_WORKERS = 1024

# Where each version of cgroups is mounted, and its names for the limit and for the memory in use
# that cannot be reclaimed.
_CGROUPS = {
    "": ("sys/fs/cgroup", "memory.max", "anon"),
    "memory": ("sys/fs/cgroup/memory", "memory.limit_in_bytes", "total_rss"),
}
_ROOT = Path("/")


def memory_needed(vertices: int, edges: int, weighted: bool) -> int:
    """About how many bytes a run on one worker takes.

    >>> memory_needed(1_000_000, 10_000_000, weighted=False)
    240000000
    """
    return 80 * vertices + (32 if weighted else 16) * edges


def require_size(vertices: int, edges: int, what: str) -> None:
    """Refuse a graph past the limits."""
    for count, limit, things in ((vertices, MAX_VERTICES, "vertices"), (edges, MAX_EDGES, "edges")):
        if count > limit:
            raise InputError(f"{what} has {count:,} {things}; the limit is {limit:,}")


def require_memory(nbytes: int, what: str, held: int = 0) -> None:
    """Refuse, with the estimate, work that needs `nbytes` and so far has taken `held` of them."""
    if nbytes > 1 << 24 and nbytes > (available := memory_available() + held):
        raise InputError(
            f"{what} needs about {in_words(nbytes)} of memory,"
            f" and only {in_words(available)} is available"
        )


def memory_available() -> int:
    """The bytes that this process can still take, under the machine's, cgroups' and its limits."""
    import resource

    page = os.sysconf("SC_PAGE_SIZE")
    room = [os.sysconf("SC_PHYS_PAGES") * page]
    machine = _figures(_ROOT / "proc/meminfo")
    if "MemAvailable" in machine:
        room.append(1024 * (machine["MemAvailable"] + machine.get("SwapFree", 0)))
    own = _figures(_ROOT / "proc/self/status")
    for kind, used in ((resource.RLIMIT_AS, "VmSize"), (resource.RLIMIT_DATA, "VmData")):
        if (cap := resource.getrlimit(kind)[0]) != resource.RLIM_INFINITY:
            room.append(cap - 1024 * own.get(used, 0))
    for line in _text(_ROOT / "proc/self/cgroup").splitlines():
        _, controllers, group = line.split(":", 2)
        for version in _CGROUPS.keys() & controllers.split(","):
            mount, limit_file, used = _CGROUPS[version]
            inner = Path(group.lstrip("/"))
            for folder in (_ROOT / mount / each for each in (inner, *inner.parents)):
                if (limit := _text(folder / limit_file).strip()).isdigit():
                    room.append(int(limit) - _figures(folder / "memory.stat").get(used, 0))
    return max(0, min(room))


def _text(path: Path) -> str:
    try:
        return path.read_text()
    except OSError:  # not Linux, or no such controller
        return ""


def _figures(path: Path) -> dict[str, int]:
    rows = [line.replace(":", " ").split() for line in _text(path).splitlines()]
    return {row[0]: int(row[1]) for row in rows if len(row) > 1 and row[1].isdigit()}


def in_words(nbytes: int) -> str:
    return f"{nbytes / 1e9:,.1f} GB" if nbytes >= 1e9 else f"{nbytes / 1e6:.0f} MB"
