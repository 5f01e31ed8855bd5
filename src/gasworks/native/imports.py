"""Lazy imports that fail. That is an error only for the code that comes to use one."""

from types import LazyImportType
from typing import Any


class FailedImport:
    """Unlike the import itself, this can be sent to a worker."""

    def __init__(self, problem: str) -> None:
        self.problem = problem

    def __call__(self, *args: Any, **keywords: Any) -> Any:
        raise ImportError(self.problem)

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(name) if name.startswith("_") else ImportError(self.problem)


def imported(value: Any) -> Any:
    """What a lazy import gives, or a `FailedImport`. Any other value stays as it is."""
    try:
        return value.resolve() if type(value) is LazyImportType else value
    except Exception as error:
        return FailedImport(str(error))
