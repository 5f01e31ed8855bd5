"""The files in a checkpoint folder. docs/checkpoints.md describes their format."""

import hashlib
import json
import logging
import os
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError

log = logging.getLogger("gasworks")

VERSION = 1
# The underscore keeps it from being read as a part of an input folder.
_NAME = re.compile(r"_checkpoint-([0-9a-f]{16})-([0-9]+)\.(gasworks|draft)")
_DIGEST_BYTES = 32

# For each folder, the runs that this process has finished. A command that runs several programs
# comes to them again on its way to the one that was saved.
_finished: dict[Path, set[str]] = defaultdict(set)


def make_folder(path: Any) -> Path:
    folder = Path(path).expanduser()
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        cause = "it is not a folder" if isinstance(error, FileExistsError) else error.strerror
        raise InputError(f"cannot save checkpoints in {path}: {cause}") from None
    if not os.access(folder, os.R_OK | os.W_OK | os.X_OK):
        raise InputError(f"cannot save checkpoints in {path}: permission denied")
    return folder.resolve()


def write(path: Path, content: dict[str, Any]) -> None:
    """Write JSON's kinds of data and arrays, whole or not at all, and wait for the disk."""
    arrays: list[Any] = []

    def describe(array: np.ndarray) -> dict[str, Any]:
        arrays.append(np.ascontiguousarray(array).reshape(-1).view(np.uint8))
        return {"$array": array.dtype.str, "shape": array.shape}

    head = f"gasworks checkpoint {VERSION}\n{json.dumps(content, default=describe)}\n"
    draft, digest = path.with_suffix(".draft"), hashlib.sha256()
    try:
        with open(draft, "wb") as stream:
            for piece in head.encode(), *arrays:
                digest.update(piece)
                stream.write(piece)
            stream.write(digest.digest())
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    folder = os.open(path.parent, os.O_RDONLY)
    with suppress(OSError):  # not every file system can
        os.fsync(folder)
    os.close(folder)


def read(path: Path) -> dict[str, Any] | None:
    """What was written, or None if the file is damaged."""
    try:
        data = path.read_bytes()
    except PermissionError:
        raise InputError(f"cannot read {path}: permission denied") from None
    except OSError:
        return None
    if hashlib.sha256(memoryview(data)[:-_DIGEST_BYTES]).digest() != data[-_DIGEST_BYTES:]:
        return None
    if not data.startswith(title := b"gasworks checkpoint %d\n" % VERSION):
        raise InputError(f"{path} is not of version {VERSION}, the one that this gasworks reads")
    at = end = data.index(b"\n", len(title)) + 1

    def revive(item: dict[str, Any]) -> Any:
        nonlocal at
        if "$array" not in item:
            return item
        array = np.frombuffer(data, item["$array"], int(np.prod(item["shape"])), at)
        at += array.nbytes
        return array.reshape(item["shape"])

    content: dict[str, Any] = json.loads(data[len(title) : end], object_hook=revive)
    return content


class Checkpoints:
    """Those of one run. `identity` has a digest of each thing that makes it that run."""

    def __init__(self, path: Any, identity: dict[str, str]) -> None:
        self.folder, self.identity = make_folder(path), identity
        self.run = hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:16]
        self.good: Path | None = None  # the newest that is known to be whole

    def _files(self) -> Iterator[tuple[int, str, Path]]:
        """The number, run and path of each."""
        for path in self.folder.glob("_checkpoint-*"):
            if match := _NAME.fullmatch(path.name):
                yield int(match[2]), match[1], path

    def newest(self) -> dict[str, Any] | None:
        """This run's newest whole checkpoint. One of an unrelated run is refused."""
        ours, settled = None, set()
        for _, run, path in sorted(self._files(), reverse=True):
            if run in settled or path.suffix == ".draft":
                continue
            if (saved := read(path)) is None:
                log.warning("the checkpoint %s is damaged, and is not used", path)
                continue
            settled.add(run)
            if run == self.run:
                ours, self.good = saved, path
            elif self.run not in saved["earlier"]:
                theirs = saved["identity"]
                raise self.refusal(next(k for k, v in self.identity.items() if theirs.get(k) != v))
        return ours

    def refusal(self, what: str) -> InputError:
        return InputError(
            f"{self.folder} holds a checkpoint from {what}; remove its _checkpoint files to start"
            " afresh, or name another folder"
        )

    def add(self, content: dict[str, Any]) -> None:
        """The one before stays. Nothing is removed until the new one is on the disk."""
        number = 1 + max((number for number, _, _ in self._files()), default=0)
        path = self.folder / f"_checkpoint-{self.run}-{number:06}.gasworks"
        earlier = sorted(_finished[self.folder])
        write(path, {"identity": self.identity, "earlier": earlier} | content)
        before, self.good = self.good, path
        self._remove(path, before)

    def finish(self) -> None:
        _finished[self.folder].add(self.run)
        self._remove()

    def _remove(self, *kept: Path | None) -> None:
        for _, run, path in sorted(self._files()):
            if run == self.run and path not in kept:
                try:
                    path.unlink(missing_ok=True)
                except OSError as error:
                    log.warning("cannot remove %s: %s", path, error.strerror)
