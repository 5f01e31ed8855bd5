"""The script that a worker process runs. It loads the gasworks that it lies in, and no other."""

import gc
import os
import pickle
import sys
from importlib.machinery import PathFinder
from importlib.util import module_from_spec
from typing import Any


def main() -> None:
    gc.disable()  # imports make many objects and no garbage
    channel = open(int(sys.argv[1]), "rb")  # noqa: SIM115
    brief = pickle.load(channel)
    sys.path += [path for path in brief.pop("path") if path not in sys.path]
    spec: Any = PathFinder.find_spec("gasworks", [__file__.rsplit(os.sep, 3)[0]])
    sys.modules["gasworks"] = module_from_spec(spec)
    spec.loader.exec_module(sys.modules["gasworks"])
    from gasworks.runtime.serve import Server

    gc.freeze()
    gc.enable()
    Server(channel, **brief).serve()


if __name__ == "__main__":
    main()
