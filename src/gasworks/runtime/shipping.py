"""Sending users' code to workers."""

import io
import linecache
import marshal
import os
import pickle
import site
import sys
import sysconfig
from annotationlib import Format, ForwardRef, get_annotations
from contextlib import suppress
from functools import cache
from importlib import import_module
from pathlib import Path
from types import CodeType, FunctionType, LazyImportType, ModuleType
from typing import Any

import cloudpickle

from .. import native
from ..errors import InputError


@cache
def _library_folders() -> tuple[str, ...]:
    folders = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())
    return tuple(folder + os.sep for folder in folders)


@cache
def _is_installed(name: str, file: str) -> bool:
    if file.startswith(_library_folders()):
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


def _same(value: Any) -> Any:
    return value


def _settle(function: FunctionType) -> bool:
    """Evaluate what Python has put off and cloudpickle needs; say if that imported anything."""
    modules, names = len(sys.modules), set(function.__code__.co_names)
    try:
        get_annotations(function)
    except NameError, ImportError:  # they are for type checkers
        function.__annotations__ = get_annotations(function, format=Format.STRING)
    native.globals_of(function)
    for submodule in list(sys.lazy_modules):
        if "." in submodule and names.issuperset(submodule.split(".")):
            with suppress(ImportError):
                import_module(submodule)
    return len(sys.modules) > modules


class _Pickler(cloudpickle.Pickler):
    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.carried: list[ModuleType] = []

    def carry_users_modules(self) -> None:
        registered = cloudpickle.list_registry_pickle_by_value()
        for module in _users_modules():
            if module.__name__ not in registered:
                cloudpickle.register_pickle_by_value(module)
                self.carried.append(module)

    def reducer_override(self, item: Any) -> Any:
        if type(item) is LazyImportType:
            imported = native.imported(item)
            self.carry_users_modules()
            return _same, (imported,)
        if isinstance(item, ForwardRef):  # which would bring all of its module's globals
            return str, (item.__forward_arg__,)
        if isinstance(item, FunctionType) and _settle(item):
            self.carry_users_modules()
        if not isinstance(item, CodeType):
            return super().reducer_override(item)
        # cloudpickle drops the file's name, which errors need, as they do a notebook cell's text.
        cell: Any = linecache.cache.get(item.co_filename, ())
        return _load_code, (marshal.dumps(item), cell if cell[1:2] == (None,) else None)


def pack(item: Any) -> tuple[bytes, list[pickle.PickleBuffer]]:
    """A pickle that carries users' functions and classes whole, and the arrays that it holds."""
    arrays: list[pickle.PickleBuffer] = []
    pickler = _Pickler(stream := io.BytesIO(), 5, buffer_callback=arrays.append)
    try:
        pickler.carry_users_modules()
        pickler.dump(item)
        return stream.getvalue(), arrays
    except (pickle.PicklingError, TypeError) as error:
        raise InputError(
            f"the program uses something that cannot be sent to workers: {error}"
        ) from None
    finally:
        for module in pickler.carried:
            cloudpickle.unregister_pickle_by_value(module)
