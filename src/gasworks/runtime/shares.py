"""How each worker process comes by its share of the input."""

import hashlib
import os
import pickle
from contextlib import ExitStack, suppress
from dataclasses import replace
from typing import Any

lazy import dask

from .. import datasets
from ..datasets import Part, ReadOptions
from ..datasets.files import open_files, paths_of
from ..datasets.vertices import read_vertex_ids
from ..errors import InputError
from ..graph.graph import share
from .worker import Solo, Worker

SAMPLE_BYTES = 1 << 16


def is_dask_frame(data: Any) -> bool:
    return type(data).__module__.startswith("dask") and hasattr(data, "columns")


def repeatable(data: Any, reading: ReadOptions) -> tuple[Any, ReadOptions]:
    """Read here what workers cannot open, or what cannot be read twice, such as standard input."""
    if not (datasets.splittable(data) or is_dask_frame(data)):
        return datasets.load(data, reading, Solo()), ReadOptions(nonnegative=reading.nonnegative)
    if reading.vertices is not None and not _vertex_files(reading):
        reading = replace(reading, vertices=read_vertex_ids(reading.vertices, reading))
    return data, reading


def deal(data: Any, reading: ReadOptions, crew: Any, folder: str) -> list[tuple[Any, ...]]:
    """For each worker, the arguments of `load`. Relative paths start from `folder`."""
    remote = hasattr(crew.launcher, "hand_over")
    paths = (paths_of(data) or []) + _vertex_files(reading)
    if reading.bad_rows is not None:
        datasets.check_output(reading.bad_rows, paths, table=False)
    seen = crew.execute(_look, [(folder, paths if remote else [])] * crew.size, None)
    if remote:
        _require_same(paths, seen, folder, crew.launcher)
    if is_dask_frame(data):
        return [(tables, reading) for tables in _deal_partitions(data, crew, remote)]
    if datasets.splittable(data):
        return [(data, reading)] * crew.size
    return [(data.slice(rank, crew.size), None) for rank in range(crew.size)]


def load(worker: Worker, data: Any, reading: ReadOptions | None) -> Any:
    """This worker's slice of the graph."""
    if isinstance(data, _Partitions):
        tables, worker.tables = worker.tables, {}
        while len(tables) < data:
            tables.update([pickle.load(worker.channel)])
        data = Part([tables.pop(at) for at in range(data)])
    if reading and reading.bad_rows is not None and not isinstance(worker.group, Solo):
        reading = replace(reading, set_aside=worker.group.tell)
    return datasets.load(data, reading, worker.group) if reading else data


def keep_bad_rows(path: Any, rank: int, rows: bytes) -> None:
    """Workers tell the coordinator of them, since their file belongs on the caller's host."""
    with datasets.whole_file(path) as stream:
        stream.write(rows)


class _Partitions(int):
    """How many partitions of a Dask DataFrame a worker gets."""


def _deal_partitions(frame: Any, crew: Any, remote: bool) -> list[_Partitions]:
    everything = frame.to_delayed()
    partitions = [everything[share(len(everything), rank, crew.size)] for rank in range(crew.size)]
    if remote:
        crew.launcher.hand_over(partitions)
    else:  # one worker's at a time, so that the coordinator never holds them all
        for rank, own in enumerate(partitions):
            crew.execute(
                _keep,
                [(dask.compute(*own) if at == rank else (),) for at in range(crew.size)],
                None,
            )
    return [_Partitions(len(own)) for own in partitions]


def _keep(worker: Worker, tables: tuple[Any, ...]) -> None:
    worker.tables.update(enumerate(tables))


def _vertex_files(reading: ReadOptions) -> list[str]:
    is_path = isinstance(reading.vertices, str | os.PathLike)  # a list holds ids
    return (
        [os.fsdecode(reading.vertices)] * datasets.splittable(reading.vertices) if is_path else []
    )


def _look(worker: Worker, folder: str, paths: list[str]) -> list[Any]:
    with suppress(OSError):
        os.chdir(folder)
    return [_signature(path) for path in paths]


def _signature(path: str) -> bytes | InputError:
    """Enough to tell another host's stale or partial copy: each file's size, start and end."""
    digest = hashlib.sha256()
    try:
        for file in open_files([path], None, ExitStack()):
            with open(file.path, "rb") as stream:
                digest.update(b"%d " % file.size + stream.read(SAMPLE_BYTES))
                stream.seek(max(0, file.size - SAMPLE_BYTES))
                digest.update(stream.read())
    except InputError as error:
        return error
    return digest.digest()


def _require_same(paths: list[str], seen: list[list[Any]], folder: str, launcher: Any) -> None:
    """Every worker must see each file, and see what we do, if it is on this host too."""
    advice = "every host needs it at the same path; or send it from here, as - or with gw.read"
    for path, theirs in zip(paths, zip(*seen, strict=True), strict=True):
        ours = _signature(os.path.join(folder, os.path.expanduser(path)))
        known = next((each for each in (ours, *theirs) if isinstance(each, bytes)), None)
        if known is None:
            raise theirs[0]
        for rank, each in enumerate(theirs):
            if isinstance(each, InputError):
                raise InputError(f"{launcher.name(rank)} cannot read {each}; {advice}")
            if each != known:
                raise InputError(f"{launcher.name(rank)} sees a different {path}; {advice}")
