"""The value of `--partition`: a name, or `FILE.py:function`."""

from argparse import ArgumentTypeError
from typing import Any

from ..errors import InputError
from .sources import import_file


def partitioner(text: str) -> Any:
    path, colon, name = text.rpartition(":")
    if not colon:
        return text
    try:
        function = getattr(import_file(path, "FILE.py:function"), name, None)
    except InputError as error:  # argparse would drop its message
        raise ArgumentTypeError(str(error)) from None
    if not callable(function):
        raise ArgumentTypeError(f"{path} has no function {name}")
    return function
