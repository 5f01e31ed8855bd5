"""Plain Python functions as cached machine code, and the threads that run them."""

from .digests import fingerprint, globals_of, mentioned
from .imports import imported
from .kernels import Kernel, inspect, kernel
from .parallel import each, stretch, threads, use_threads
from .primitives import (
    as_vector,
    assign,
    atomic_add,
    atomic_read,
    atomic_swap,
    plain,
    prefetch,
    prefetch_to_write,
    present,
)
from .structs import Checked, Struct, constant, fast, is_data
from .views import Column, Member, Method, Parents, Role, View

__all__ = [
    "Checked",
    "Column",
    "Kernel",
    "Member",
    "Method",
    "Parents",
    "Role",
    "Struct",
    "View",
    "as_vector",
    "assign",
    "atomic_add",
    "atomic_read",
    "atomic_swap",
    "constant",
    "each",
    "fast",
    "fingerprint",
    "globals_of",
    "imported",
    "inspect",
    "is_data",
    "kernel",
    "mentioned",
    "plain",
    "prefetch",
    "prefetch_to_write",
    "present",
    "stretch",
    "threads",
    "use_threads",
]
