"""What the cluster's launcher runs inside Dask workers."""

import asyncio
import hashlib
import sys
import threading
from importlib import metadata
from pathlib import Path
from typing import Any

from ..errors import WorkerLost
from .process import Process

START_SECONDS = 25.0
LIBRARIES = ("numpy", "numba", "pyarrow", "cloudpickle")

_processes: dict[tuple[str, int], Process] = {}  # by run and rank


def versions() -> dict[str, str]:
    """What must be the same on every host: bytecode and pickles pass between them."""
    root, digest = Path(__file__).parents[1], hashlib.sha256()
    for path in sorted(root.rglob("*.py")):
        digest.update(path.read_bytes())
    found = {"gasworks": f"{_version('gasworks')}+{digest.hexdigest()[:8]}"}
    found["Python"] = "{}.{}".format(*sys.version_info)
    return found | {name: ".".join(_version(name).split(".")[:2]) for name in LIBRARIES}


def _version(name: str) -> str:
    try:
        return metadata.version(name)
    except metadata.PackageNotFoundError:
        return "uninstalled"


async def start(run: str, briefs: list[dict[str, Any]]) -> list[Any]:
    """Start workers and return their cards, without holding up Dask's event loop."""
    started = []
    for brief in briefs:
        key = run, brief["rank"]
        _processes[key] = process = Process(**brief)
        started.append(process)
        threading.Thread(target=_reap, args=(key,), daemon=True).start()
    cards = [await asyncio.to_thread(process.card, START_SECONDS) for process in started]
    if None in cards:
        raise WorkerLost(f"it was not ready after {START_SECONDS:g} s")
    return cards


def _reap(key: tuple[str, int]) -> None:
    _processes[key].wait()
    del _processes[key]


def hand_over(run: str, rank: int, at: int, table: Any) -> None:
    try:
        _processes[run, rank].send((at, table))
    except KeyError, OSError:
        raise WorkerLost(f"worker {rank} ended while it was being given its rows") from None


async def stop(run: str) -> None:
    ours = [process for key, process in list(_processes.items()) if key[0] == run]
    for process in ours:
        process.kill()
    for process in ours:
        await asyncio.to_thread(process.wait)
