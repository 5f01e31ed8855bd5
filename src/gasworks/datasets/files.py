"""From paths to streams of UTF-8 bytes."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
lazy import shutil
lazy import tempfile

lazy import pyarrow as pa

from gasworks.datasets.limits import MAX_LINE
from gasworks.errors import InputError

OWN_FILES = "/proc/self/fd"
_CODECS = {rb"\x1f\x8b": "gzip", rb"\x28\xb5\x2f\xfd": "zstd", rb"BZh\d1AY&SY": "bz2"}
_UNREADABLE = {
    rb"PK\x03\x04": "a zip archive or a spreadsheet; unpack it, or save it as CSV",
    rb"\xd0\xcf\x11\xe0": "a spreadsheet; save it as CSV",
    rb'\[?\s*\{\s*"|\[\s*\[\s*("|\d+,)': "JSON; save its edges as CSV",
    rb"SQLite format 3\0": "a database; export its edges as CSV",
    rb"\x93NUMPY": "a NumPy file; in Python, pass what numpy.load returns",
    rb"(?i)\s*<(!doctype )?html[\s>]": "a web page; download the raw file",
    rb"(?s)<\?xml.*<gexf\b": "a GEXF file; read it with networkx.read_gexf, or save it as GraphML",
    rb'(strict )?(di)?graph\s[\w" ]*\{\s': "a Graphviz file; save its edges as CSV",
    rb"(?i)\*vertices ": "a Pajek file; read it with networkx.read_pajek, or save it as GraphML",
    rb"\xfd7zXZ": "compressed with xz; unpack it, or use gzip or zstd",
}


@dataclass(frozen=True)
class File:
    """An input file that can be read more than once."""

    name: str  # as the user gave it
    path: str
    size: int
    codec: str | None
    encoding: str | None

    @property
    def plain(self) -> bool:
        """Whether its bytes are the text, so that it can be read from the middle."""
        return not (self.codec or self.encoding)

    @contextmanager
    def open(self) -> Iterator[Any]:
        """A stream of its contents, unpacked, and turned into UTF-8 if it has another encoding."""
        try:
            with pa.input_stream(os.fsdecode(self.path), compression=self.codec) as stream:
                yield pa.transcoding_input_stream(stream, self.encoding or "utf-8", "utf-8")
        except UnicodeError:
            raise InputError(f"{self.name} is not {self.encoding} text; check --encoding") from None
        except (OSError, pa.ArrowInvalid) as error:
            fault = f"damaged or truncated {self.codec} data" if self.codec else "cannot be read"
            raise InputError(f"{self.name}: {fault} ({error})") from None

    def head(self, size: int) -> bytes:
        """Up to `size` bytes from the start of its contents."""
        with self.open() as stream:
            return bytes(stream.read(size))


def paths_of(data: Any) -> list[str] | None:
    """`data` as a list of paths, or None if it is something else."""
    items = data if isinstance(data, list | tuple) else [data]
    if items and all(isinstance(item, str | os.PathLike) for item in items):
        return [os.fsdecode(item) for item in items]
    return None


def splittable(data: Any) -> bool:
    """Whether `data` is files or folders that workers can open themselves."""
    paths = paths_of(data)
    return paths is not None and not any(map(_is_stream, paths))


def open_files(paths: list[str], encoding: str | None, cleanup: ExitStack) -> list[File]:
    """The files that `paths` stand for, in order. Copies of pipes last until `cleanup` closes."""
    files = []
    for name in paths:
        try:
            path = _copy_of_stream(name, cleanup) if _is_stream(name) else os.path.expanduser(name)
            if os.path.isdir(path):
                parts = [_file(part, part, encoding) for part in _parts(path)]
                if not (parts := [part for part in parts if part.head(1)]):
                    raise InputError(f"{name}: the folder holds no data files")
                files += parts
            else:
                files.append(_file("standard input" if name == "-" else name, path, encoding))
        except OSError as error:
            raise InputError(f"{error.filename or name}: {error.strerror or error}") from None
    return files


def _is_stream(name: str) -> bool:
    path = os.path.expanduser(name)
    if name == "-" or os.path.abspath(path).startswith(("/dev/stdin", "/dev/fd/", "/proc/self/")):
        return True
    return os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path))


def _copy_of_stream(name: str, cleanup: ExitStack) -> str:
    """Reading may start again, when a late id turns out to be text, and a pipe cannot."""
    # A file without a name leaves nothing behind when the process is killed.
    nameless = os.path.isdir(OWN_FILES)
    make = tempfile.TemporaryFile if nameless else tempfile.NamedTemporaryFile
    copy = cleanup.enter_context(make(prefix="gasworks-"))
    stream = sys.stdin.buffer if name == "-" else cleanup.enter_context(open(name, "rb"))  # noqa: SIM115
    head = stream.read(2 * MAX_LINE)
    copy.write(head)
    # An endless stream without lines must not fill the disk: its head is enough to refuse it.
    if b"\n" in head or b"\r" in head:
        shutil.copyfileobj(stream, copy, 1 << 20)
    copy.flush()
    return f"{OWN_FILES}/{copy.fileno()}" if nameless else copy.name


def _parts(folder: str) -> Iterator[str]:
    def in_natural_order(name: str) -> tuple[list[Any], str]:
        runs = re.split(r"([0-9]+)", name)
        return [int(run) if at % 2 else run for at, run in enumerate(runs)], name

    for name in sorted(os.listdir(folder), key=in_natural_order):
        path = os.path.join(folder, name)
        if name.startswith(("_", ".")):
            continue
        if not os.path.isdir(path):
            yield path
        elif Path(folder).resolve().is_relative_to(Path(path).resolve()):
            raise InputError(f"{path} links to a folder that holds it")
        else:
            yield from _parts(path)


def _file(name: str, path: str, encoding: str | None) -> File:
    if os.path.exists(path) and not os.path.isfile(path):
        raise InputError(f"{name} is not a regular file")
    with open(path, "rb") as stream:
        magic = stream.read(256)
    for pattern, what in _UNREADABLE.items():
        if re.match(pattern, magic):
            raise InputError(f"{name} is {what}")
    codec = next((codec for pattern, codec in _CODECS.items() if re.match(pattern, magic)), None)
    return File(name, os.path.abspath(path), os.path.getsize(path), codec, encoding)
