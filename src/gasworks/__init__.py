"""gasworks: vertex programs in plain Python, compiled and run across workers.

>>> import gasworks as gw
>>> ranks = gw.pagerank([("a", "b"), ("b", "c"), ("c", "a"), ("a", "c")])
>>> [(page, round(rank, 3)) for page, rank in ranks.top(2)]
[('c', 0.397), ('a', 0.388)]
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .api import *  # noqa: F403
else:

    def __getattr__(name: str) -> Any:
        # Loaded on first use, so that the command line and workers import only what they need.
        if name == "api" or (name.startswith("__") and name != "__all__"):
            raise AttributeError(name)
        try:
            return import_module(f"{__name__}.{name}")
        except ModuleNotFoundError as error:
            if error.name != f"{__name__}.{name}":
                raise
        api = import_module(f"{__name__}.api")
        public = {each: value for each, value in vars(api).items() if each[0] != "_"}
        globals().update(public, __all__=list(public))
        if name not in globals():
            raise AttributeError(f"module 'gasworks' has no attribute {name!r}")
        return globals()[name]

    def __dir__() -> list[str]:
        return __getattr__("__all__")
