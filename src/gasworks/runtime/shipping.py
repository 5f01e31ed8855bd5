"""Sending users' code to workers."""

import io
import linecache
import marshal
import os
import pickle
import site
import sys
import sysconfig
from functools import cache
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import cloudpickle

from ..errors import InputError


@cache
def _is_installed(name: str, file: str) -> bool:
    folders = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())
    if file.startswith(tuple(folder + os.sep for folder in folders)):
        return True
    # Libraries also lie where `pip --target`, Nix or an environment module put them.
    depth = name.count(".") + Path(file).name.startswith("__init__.")
    return any(_holds_libraries(folder) for folder in Path(file).parents[depth : depth + 1])


@cache
def _holds_libraries(folder: Path) -> bool:
    return any(folder.glob("*.dist-info"))


def _users_modules() -> list[Any]:
    """Modules that are not installed: a worker may not find them, or find them changed."""
    return [
        module
        for name, module in list(sys.modules.items())
        if type(module) is ModuleType and name.partition(".")[0] != "gasworks"
        if isinstance(file := vars(module).get("__file__"), str) and name == module.__name__
        if file.endswith(".py") and not _is_installed(name, file)
    ]


def _load_code(dumped: bytes, cell: Any) -> CodeType:
    code: CodeType = marshal.loads(dumped)
    if cell:
        linecache.cache[code.co_filename] = cell
    return code


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, item: Any) -> Any:
        if not isinstance(item, CodeType):
            return super().reducer_override(item)
        # cloudpickle drops the file's name, which errors need, as they do a notebook cell's text.
        cell: Any = linecache.cache.get(item.co_filename, ())
        return _load_code, (marshal.dumps(item), cell if cell[1:2] == (None,) else None)


def pack(item: Any) -> tuple[bytes, list[pickle.PickleBuffer]]:
    """A pickle that carries users' functions and classes whole, and the arrays that it holds."""
    registered = cloudpickle.list_registry_pickle_by_value()
    modules = [module for module in _users_modules() if module.__name__ not in registered]
    arrays: list[pickle.PickleBuffer] = []
    try:
        for module in modules:
            cloudpickle.register_pickle_by_value(module)
        _Pickler(stream := io.BytesIO(), 5, buffer_callback=arrays.append).dump(item)
        return stream.getvalue(), arrays
    except (pickle.PicklingError, TypeError) as error:
        raise InputError(
            f"the program uses something that cannot be sent to workers: {error}"
        ) from None
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)
