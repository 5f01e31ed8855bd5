"""What workers and the coordinator say to each other during a run."""

import enum
from dataclasses import dataclass, field

import numpy as np

from ..gas import Spec
from ..gas.engine import Effort
from ..gas.snapshot import Snapshot
from ..gas.spec import Settings
from ..partition import Layout
from .trace import Probe, Trace


@dataclass
class Plan:
    """A run, as each worker is given it."""

    spec: Spec
    layout: Layout
    mode: str
    kernel: str
    seed: int
    staleness: int
    last_round: int
    watched: bool  # whether the coordinator must hear of every round
    initial: dict[str, tuple[np.ndarray | None, np.ndarray]]  # a field's indices (or all), values
    colours: np.ndarray | None
    probe: Probe | None

    @property
    def most_updates(self) -> int:
        return (self.probe or Probe()).updates

    @property
    def stride(self) -> int:
        """The updates after which a worker should report, so that a probe can stop it in time."""
        return self.most_updates // 64 + 1


@dataclass
class Status:
    effort: Effort
    round: int  # the last one completed
    waiting: bool  # for orders, with no message in flight
    idle: bool = False
    sent: int = 0  # messages to peers, when running freely
    received: int = 0


class Action(enum.Enum):
    ROUND = enum.auto()  # run one round in step with the others, and ask again
    FREE = enum.auto()  # run rounds without waiting for the others
    NOTE = enum.auto()  # go on, with this news
    PAUSE = enum.auto()  # end the round, take in all that is in flight, and ask again
    STOP = enum.auto()


@dataclass
class Orders:
    action: Action
    round: int = 0  # the furthest worker's
    settings: Settings | None = None
    aggregates: dict[str, np.ndarray] = field(default_factory=dict)
    wake_all: bool = False
    threshold: float = np.inf
    save: bool = False  # first send a `Saving`, and wait for the answer
    digest: bool = False  # with the digest of the edges in it


@dataclass
class Saving:
    """A worker's part of a checkpoint."""

    index: np.ndarray
    rows: np.ndarray | None
    digest: int
    snapshot: Snapshot


@dataclass
class Outcome:
    """A worker's part of the result."""

    index: np.ndarray
    state: dict[str, np.ndarray]
    rows: np.ndarray | None
    edge_state: dict[str, np.ndarray]
    replicas: int
    bytes_sent: int
    trace: Trace | None
