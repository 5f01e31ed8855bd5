"""The options of the engine."""

import numbers
import os
from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any

from ..datasets import MAX_WORKERS
from ..errors import InputError
from ..gas import MODES
from ..partition import DEFAULT, strategy_for
from .trace import Probe

KERNELS = ("block", "edge", "python")


@dataclass(frozen=True)
class Options:
    workers: int = 1
    threads: int | None = None  # in each worker; by default they share out the usable cores
    mode: str | None = None  # by default, the program's first
    staleness: int = 2
    partition: Any = DEFAULT
    kernel: str = "block"
    rounds: int | None = None
    seed: int = 0
    client: Any = None  # a Dask client, or its scheduler's address: where to start the workers
    checkpoint: Any = None  # a folder to save in, and to resume from
    checkpoint_every: float | None = None  # seconds; by default, as often as is cheap
    retries: int = 3  # times that lost workers are replaced, in one step of a run
    collect: bool = True  # if not, a result's ids stay on the workers, which stay for it
    progress: Callable[[str], None] | None = None  # told what the run is doing, as it goes
    probe: Probe | None = None  # how `compare` records a run, slows it or cuts it short

    def __post_init__(self) -> None:
        for name, least, most in (
            ("workers", 1, MAX_WORKERS),
            ("threads", 1, 1024),
            ("staleness", 0, 2**62),
            ("rounds", 0, 2**62),
            ("retries", 0, 2**62),
            ("seed", 0, 2**64 - 1),
        ):
            value = getattr(self, name)
            if value is None:
                continue
            if not isinstance(value, numbers.Integral) or not least <= int(value) <= most:
                span = f"from {least} to {most}" if most < 2**62 else f"of {least} or more"
                raise InputError(f"--{name} must be a whole number {span}; got {value!r}")
            object.__setattr__(self, name, int(value))
        for name, choices in (("mode", MODES), ("kernel", KERNELS)):
            if (value := getattr(self, name)) is not None and value not in choices:
                raise InputError(f"--{name} must be one of {', '.join(choices)}; got {value!r}")
        strategy_for(self.partition)
        folder, every = self.checkpoint, self.checkpoint_every
        if folder is not None and not (folder and isinstance(folder, str | os.PathLike)):
            raise InputError(f"--checkpoint must name a folder; got {folder!r}")
        if every is not None and not (isinstance(every, numbers.Real) and float(every) >= 0):
            raise InputError(f"--checkpoint-every must be 0 or more seconds; got {every!r}")
        if every is not None and folder is None:
            raise InputError("--checkpoint-every needs --checkpoint")


def split(given: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The engine's options, and the rest, which are for reading. None means the default."""
    ours = {field.name for field in fields(Options)}
    given = {name: value for name, value in given.items() if value is not None}
    return (
        {name: value for name, value in given.items() if name in ours},
        {name: value for name, value in given.items() if name not in ours},
    )
