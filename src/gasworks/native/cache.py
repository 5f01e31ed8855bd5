"""What the compiler made, kept on disk. Any trouble with the cache only costs time."""

import fcntl
import hashlib
import importlib.util
import os
import pickle
import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
import numpy as np

from .digests import fingerprint
from .linker import host


@cache
def _toolchain() -> str:
    """All that machine code depends on besides its source, found without importing Numba."""
    spec: Any = importlib.util.find_spec("numba")
    numba = Path(spec.origin).with_name("_version.py").read_bytes()
    ours = [path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))]
    return fingerprint(sys.version, np.__version__, llvmlite.__version__, numba, host(), ours)


def _folder() -> Path:
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    folder = Path(os.environ.get("GASWORKS_CACHE") or Path(home, "gasworks"), "code")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    status = folder.stat()
    if status.st_uid != os.getuid() or status.st_mode & 0o022:
        raise PermissionError("code that another user could have written is never run")
    return folder


def _load(path: Path) -> Any:
    with suppress(OSError):
        stored = path.read_bytes()
        if hashlib.sha256(stored[32:]).digest() == stored[:32]:
            return pickle.loads(stored[32:])
    return None


def remember(key: str, make: Callable[[], Any]) -> Any:
    """The value stored under the key; failing that, make it and store it."""
    with ExitStack() as held:
        try:
            path = _folder() / fingerprint(key, _toolchain())
            if (value := _load(path)) is not None:
                return value
            # Workers want the same code at the same moment: one compiles while the others wait.
            draft = held.enter_context(open(path.with_suffix(".draft"), "ab"))
            fcntl.flock(draft, fcntl.LOCK_EX)
        except OSError:
            path = None
        if path and (value := _load(path)) is not None:
            return value
        value = make()
        if path and getattr(value, "portable", True):
            stored = pickle.dumps(value)
            with suppress(OSError), draft:
                draft.truncate(0)
                draft.write(hashlib.sha256(stored).digest() + stored)
                draft.flush()
                os.replace(draft.name, path)
        return value
