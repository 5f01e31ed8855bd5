"""Object code, to a function in this process."""

import ctypes
import pickle
from dataclasses import dataclass
from functools import cache
from typing import Any

import llvmlite.binding as llvm

from ..errors import GasworksError, at_line
lazy from .compiler import start_runtime

HEADER = 3  # words at the start of a frame: status, exception, result
_ENTRY = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int64, ctypes.c_int64)


@dataclass
class Code:
    object_file: bytes
    imports: list[str]
    sites: dict[int, tuple[str, int]]  # a failing status, to the file and line that failed
    portable: bool  # whether another process could run it


@cache
def host() -> tuple[str, str]:
    """This CPU's name and features."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()


@cache
def _jit() -> Any:
    host()
    return llvm.create_lljit_compiler()


class _Raised(ctypes.Structure):
    """The start of Numba's record of an exception."""

    _fields_ = (("pickled", ctypes.c_void_p), ("size", ctypes.c_int32))


class Entry:
    """A linked kernel. ctypes releases the GIL for the length of a call."""

    def __init__(self, name: str, code: Code) -> None:
        builder = llvm.JITLibraryBuilder().add_object_img(code.object_file).add_current_process()
        process = ctypes.CDLL(None)
        for symbol in code.imports:
            if not hasattr(process, symbol):
                start_runtime()
                builder.import_symbol(symbol, llvm.address_of_symbol(symbol))
        self._library = builder.export_symbol("entry").link(_jit(), name)
        self._sites = code.sites
        self.address: int = self._library["entry"]
        self.call = _ENTRY(self.address)

    def failure(self, status: int, exception: int) -> Exception:
        """The exception that a failed call stands for."""
        if status < 0:
            return GasworksError("compiled code failed; run it with --kernel python to see why")
        raised = _Raised.from_address(exception)
        kind, args, _ = pickle.loads(ctypes.string_at(raised.pickled, raised.size))
        # Arguments that were computed at run time are not in the record.
        text = ", ".join(str(each) for each in args or () if isinstance(each, str | int | float))
        if status in self._sites:
            return at_line(*self._sites[status], f"{kind.__name__}: {text}".rstrip(": "))
        error: Exception = kind(text)
        return error
