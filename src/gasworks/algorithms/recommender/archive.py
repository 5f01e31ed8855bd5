"""A model's file: a NumPy .npz archive of plain arrays, as docs/als.md describes."""

import os
from pathlib import Path
from typing import Any
lazy import zipfile
lazy import zlib

import numpy as np

from ... import datasets
from ...errors import InputError
from ...graph import Ids, arrow

MARK, VERSION = "gasworks_als", 1
LARGEST = 1e37  # of a score's parts, so that their sum is finite in single precision


def write(path: str | os.PathLike[str], members: dict[str, Any]) -> None:
    arrays: dict[str, Any] = {MARK: VERSION}
    for name, member in members.items():
        if isinstance(member, Ids) and member.kind != "integer":
            text = member if member.kind == "text" else Ids([str(each) for each in member])
            arrays[f"{name}_offsets"], arrays[name] = arrow.to_bytes(text.to_arrow())
        else:
            arrays[name] = member.values if isinstance(member, Ids) else member
    with datasets.whole_file(path) as stream:
        np.savez(stream, **arrays)


def named_in(data: Any) -> Path | None:
    """The path, if the data is one file that starts as a model does, whatever its name."""
    data = data[0] if isinstance(data, list) and len(data) == 1 else data
    if not isinstance(data, str | os.PathLike) or not os.path.isfile(os.path.expanduser(data)):
        return None
    path = Path(data).expanduser()
    if not os.access(path, os.R_OK):
        return None
    with path.open("rb") as stream:
        start = stream.read(64)
    return path if start.startswith(b"PK\3\4") and MARK.encode() in start else None


def read(path: str | os.PathLike[str]) -> dict[str, Any]:
    """The members of a model. They are checked here, because kernels check no bounds."""
    try:
        with open(Path(path).expanduser(), "rb") as stream:
            _require(zipfile.is_zipfile(stream), "it is not a whole .npz archive")
            stream.seek(0)
            with np.load(stream, allow_pickle=False) as archive:
                if (version := _member(archive, MARK, np.int64, ())) != VERSION:
                    raise ValueError(f"it has version {version}, and only {VERSION} is known")
                return _checked(archive)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from None
    except (ValueError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"cannot use {path} as a model: {error}") from None


def _require(holds: Any, otherwise: str) -> None:
    if not holds:
        raise ValueError(otherwise)


def _member(archive: Any, name: str, dtype: Any, shape: tuple[int, ...]) -> np.ndarray:
    """In the shape, -1 stands for any length."""
    _require(name in archive, f"it has no {name}")
    array = np.asarray(archive[name])
    fits = array.ndim == len(shape) and all(
        wanted in (-1, length) for wanted, length in zip(shape, array.shape, strict=True)
    )
    _require(fits and array.dtype == dtype, f"{name} has the wrong type or shape")
    return np.asarray(array, order="C")


def _starts(archive: Any, name: str, rows: int, total: int) -> np.ndarray:
    start = _member(archive, name, np.int64, (rows + 1,))
    rising = start[0] == 0 and start[-1] == total and (start[1:] >= start[:-1]).all()
    _require(rising, f"{name} does not rise from 0 to {total}")
    return start


def _ids(archive: Any, name: str, count: int) -> Ids:
    if f"{name}_offsets" not in archive:
        unsigned = name in archive and np.asarray(archive[name]).dtype == np.uint64
        return Ids(_member(archive, name, np.uint64 if unsigned else np.int64, (count,)))
    data = _member(archive, name, np.uint8, (-1,))
    text = arrow.from_bytes(_starts(archive, f"{name}_offsets", count, len(data)), data)
    text.validate(full=True)
    return Ids(text)


def _checked(archive: Any) -> dict[str, Any]:
    found: dict[str, Any] = {}
    rank = -1
    for side in "user", "item":
        factors = _member(archive, f"{side}_factors", np.float32, (-1, rank))
        count, rank = factors.shape
        biases = _member(archive, f"{side}_biases", np.float32, (count,))
        largest = float(np.abs(factors).max(initial=0)) ** 2 * rank + np.abs(biases).max(
            initial=0.0
        )
        _require(rank and largest < LARGEST, f"its {side}s' numbers are missing or out of range")
        found |= {f"{side}_factors": factors, f"{side}_biases": biases}
        found[f"{side}_ids"] = _ids(archive, f"{side}_ids", count)
    users, items = len(found["user_ids"]), len(found["item_ids"])
    seen = _member(archive, "seen_items", np.int32, (-1,))
    start = _starts(archive, "seen_start", users, len(seen))
    known = (seen.view(np.uint32) < items).all() and np.diff(start).max(initial=0) <= items
    _require(known, "seen_items names items that it does not have")
    mean, bounds = _member(archive, "mean", float, ()), _member(archive, "bounds", float, (2,))
    _require(np.isfinite(mean) and bounds[0] <= bounds[1], "its mean or bounds are not numbers")
    return found | {"seen_start": start, "seen_items": seen, "mean": mean, "bounds": bounds}
