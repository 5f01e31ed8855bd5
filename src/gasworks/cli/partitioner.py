"""The value of `--partition`: a name, or `FILE.py:function`."""

from argparse import ArgumentTypeError
from pathlib import Path
from typing import Any

from ..errors import InputError
from .programs import _import


def partitioner(text: str) -> Any:
    path, colon, name = text.rpartition(":")
    if not colon:
        return text
    if not Path(path).is_file():
        raise ArgumentTypeError(f"{path}: no such file; write it as FILE.py:function")
    try:
        function = getattr(_import(path), name, None)
    except InputError as error:  # argparse would drop its message
        raise ArgumentTypeError(str(error)) from None
    if not callable(function):
        raise ArgumentTypeError(f"{path} has no function {name}")
    return function
