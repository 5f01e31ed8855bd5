"""Sending users' code to workers."""

import pickle
import site
import sys
import sysconfig
from typing import Any

import cloudpickle

from ..errors import InputError


def _users_modules() -> list[Any]:
    """Modules that are not installed: a worker may not find them, or find them changed."""
    installed = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())
    return [
        module
        for name, module in list(sys.modules.items())
        if name == getattr(module, "__name__", None) and name.partition(".")[0] != "gasworks"
        if not (vars(module).get("__file__") or installed[0]).startswith(installed)
    ]


def pack(item: Any) -> tuple[bytes, list[pickle.PickleBuffer]]:
    """A pickle that carries users' functions and classes whole, and the arrays that it holds."""
    registered = cloudpickle.list_registry_pickle_by_value()
    modules = [module for module in _users_modules() if module.__name__ not in registered]
    arrays: list[pickle.PickleBuffer] = []
    try:
        for module in modules:
            cloudpickle.register_pickle_by_value(module)
        return cloudpickle.dumps(item, 5, buffer_callback=arrays.append), arrays
    except (pickle.PicklingError, TypeError) as error:
        raise InputError(
            f"the program uses something that cannot be sent to workers: {error}"
        ) from None
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)
