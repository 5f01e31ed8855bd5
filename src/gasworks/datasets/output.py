"""Writing result tables."""

import gzip
import os
import re
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
lazy import pyarrow as pa
lazy import pyarrow.compute as pc
lazy import pyarrow.parquet as pq
lazy from pyarrow import csv

from gasworks import native
from gasworks.datasets.files import OWN_FILES
from gasworks.errors import GasworksError, InputError
from gasworks.graph import Ids, arrow

Columns = Mapping[str, np.ndarray | Ids]

_FORMATS = {".tsv": "\t", ".txt": "\t", "": "\t", ".csv": ",", ".parquet": "parquet"}
_CHUNK_ROWS = 1 << 15


def to_arrow(columns: Columns) -> Any:
    """An Arrow table of result columns. A 2-D array becomes a column of fixed-size lists."""
    ids = {n: Ids(c) for n, c in columns.items() if isinstance(c, np.ndarray) and c.dtype == object}
    arrays = [
        column.to_arrow() if isinstance(column, Ids) else arrow.from_numpy(np.asarray(column))
        for column in {**columns, **ids}.values()
    ]
    return pa.Table.from_arrays(arrays, names=list(columns))


def write_table(columns: Columns, to: str | os.PathLike[str] | BinaryIO) -> None:
    r"""Write to a .tsv, .csv (either may end in .gz) or .parquet file, or as TSV to a stream.

    In text, a 2-D column `x` becomes the columns `x_0`, `x_1`, ...

    >>> import io
    >>> stream = io.BytesIO()
    >>> write_table({"id": Ids(["a", 'b"c']), "hops": np.array([0.5, np.inf])}, stream)
    >>> stream.getvalue()
    b'id\thops\na\t0.5\n"b""c"\tinf\n'
    """
    if not isinstance(to, str | os.PathLike):
        _write_text(columns, to, "\t", False)
        return
    form, compressed = _format(Path(to))
    with whole_file(to) as stream:
        if form == "parquet":
            # Ids and scores seldom repeat, so dictionary encoding would only cost time.
            pq.write_table(to_arrow(columns), stream, use_dictionary=False)
        else:
            _write_text(columns, stream, form, compressed)


def names_folder(path: Any) -> bool:
    """Whether an output is to be a folder of parts: its name ends with a slash."""
    return isinstance(path, str) and path.endswith(("/", os.sep))


def check_output(path: str | os.PathLike[str], inputs: Any = (), table: bool = True) -> None:
    """Refuse a path that cannot be written, or that is or would become one of the inputs.

    With `table`, its name must also end as `write_table` needs, or name a new or empty folder.
    """
    target = Path(path).expanduser()
    real = Path(os.path.realpath(target))
    if folder := table and names_folder(path):
        if os.path.exists(target) and (not os.path.isdir(target) or os.listdir(target)):
            raise InputError(f"cannot write {path}: it exists, and is not an empty folder")
    elif os.path.isdir(target):
        raise InputError(f"cannot write {path}: it is a folder")
    for each in inputs if isinstance(inputs, list | tuple) else [inputs]:
        if not isinstance(each, str | os.PathLike):
            continue
        given = Path("/dev/stdin" if each == "-" else each).expanduser()
        if os.path.isfile(target) and os.path.exists(given) and target.samefile(given):
            raise InputError(f"cannot write {path}: it is an input")
        if os.path.isdir(given) and real.is_relative_to(given.resolve()):
            names = real.relative_to(given.resolve()).parts
            if not any(name.startswith(("_", ".")) for name in names):
                raise InputError(f"cannot write {path}: it is in the input folder {each}")
    if table and not folder:
        _format(target)
    if _is_device(target) and not folder:
        return
    if not os.path.isdir(real.parent):
        raise InputError(f"cannot write {path}: there is no folder {real.parent}")
    locked = os.path.exists(real) and not os.access(real, os.W_OK)
    if locked or not os.access(real.parent, os.W_OK | os.X_OK):
        raise InputError(f"cannot write {path}: permission denied")
    if len(os.fsencode(real.name)) > os.pathconf(real.parent, "PC_NAME_MAX"):
        raise InputError(f"cannot write {path}: the name is too long")


@contextmanager
def whole_file(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A binary stream whose contents replace `path` only if the block ends without an error."""
    check_output(path, table=False)
    target = Path(path).expanduser()
    if _is_device(target):
        with open(target, "wb") as stream:
            yield stream
        return
    target = target.resolve()
    draft = target.with_name(f".{os.urandom(8).hex()}.part")
    try:
        with _named_at_last(draft) as stream:
            if target.exists():  # a private file stays private
                os.fchmod(stream.fileno(), target.stat().st_mode & 0o777)
            yield stream
        draft.replace(target)
    except OSError as error:
        raise GasworksError(f"cannot write {path}: {error.strerror or error}") from None
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def whole_folder(path: str) -> Iterator[Callable[[int], Path]]:
    """The path of each part by number, in a folder that becomes `path` if the block succeeds.

    Parts are Parquet, unless the folder's name ends as a file of another format would.
    """
    check_output(path)
    target = Path(path).expanduser().resolve()
    ending = re.search(r"\.[tc]sv(\.gz)?$", target.name.lower())
    draft = target.with_name(f".{os.urandom(8).hex()}.part")
    try:
        draft.mkdir()
        if target.exists():  # a private folder stays private
            shutil.copymode(target, draft)
        yield lambda number: draft / f"part-{number:05}{ending[0] if ending else '.parquet'}"
        for left in draft.glob(".*"):  # by a worker that was lost
            left.unlink()
        draft.replace(target)
    except OSError as error:
        raise GasworksError(f"cannot write {path}: {error.strerror or error}") from None
    finally:
        shutil.rmtree(draft, ignore_errors=True)


@contextmanager
def _named_at_last(path: Path) -> Iterator[BinaryIO]:
    """A new file. On Linux it has no name until it is whole, so that a kill leaves nothing."""
    nameless = None
    if os.path.isdir(OWN_FILES):
        with suppress(OSError):  # not every file system can
            nameless = os.open(path.parent, os.O_TMPFILE | os.O_WRONLY, 0o666)
    with open(path, "xb") if nameless is None else open(nameless, "wb") as stream:
        yield stream
        if nameless is not None:
            stream.flush()
            # Python follows the link only if it is given a descriptor, which the path overrules.
            os.link(f"{OWN_FILES}/{nameless}", path, src_dir_fd=nameless)


def _is_device(path: Path) -> bool:
    return os.path.exists(path) and not os.path.isfile(path)


def _format(path: Path) -> tuple[str, bool]:
    name = path.name.lower()
    compressed = name.endswith(".gz")
    form = _FORMATS.get(Path(name.removesuffix(".gz")).suffix)
    if form is None or (compressed and form == "parquet"):
        raise InputError(f"cannot write {path}: use .tsv, .csv, .tsv.gz, .csv.gz or .parquet")
    return form, compressed


def _write_text(columns: Columns, stream: BinaryIO, separator: str, compressed: bool) -> None:
    flat: dict[str, np.ndarray | Ids] = {}
    for name, column in columns.items():
        if isinstance(column, np.ndarray) and column.ndim == 2:
            flat |= {f"{name}_{k}": part for k, part in enumerate(column.T)}
        else:
            flat[name] = column
    table = to_arrow(flat)
    names = pa.Table.from_arrays([arrow.from_strings([name]) for name in flat], names=list(flat))
    chunks = [names, *(table.slice(at, _CHUNK_ROWS) for at in range(0, len(table), _CHUNK_ROWS))]

    def encode(chunk: Any) -> Any:
        text = _lines(chunk, separator)
        return gzip.compress(text, 4, mtime=0) if compressed else text  # gzip members join

    step = 8 * native.threads()
    for at in range(0, len(chunks), step):
        for text in native.each(encode, chunks[at : at + step]):
            left = memoryview(text)
            while left:  # an unbuffered stream may take only a part
                left = left[stream.write(left) :]


def _lines(table: Any, separator: str) -> Any:
    sink = pa.BufferOutputStream()
    options = csv.WriteOptions(
        include_header=False, delimiter=separator, quoting_style="none", batch_size=_CHUNK_ROWS
    )
    try:
        csv.write_csv(table, sink, options)
    except pa.ArrowInvalid:  # some cell needs quotes, and Arrow can only quote all text or none
        return _quoted_lines(table, separator)
    return sink.getvalue()


def _quoted_lines(table: Any, separator: str) -> Any:
    empty, between, end = arrow.from_strings(["", separator, "\n"])
    cells = []
    for column in table.columns:
        text = pc.fill_null(column.combine_chunks().cast("large_string"), empty)
        special = f'(?s)^.*["\r\n{re.escape(separator)}].*$'
        text = pc.replace_substring(text, '"', '""')
        cells.append(pc.replace_substring_regex(text, special, r'"\0"'))
    rows = pc.binary_join_element_wise(*cells, between)
    return arrow.to_bytes(pc.binary_join_element_wise(rows, empty, end))[1].tobytes()
