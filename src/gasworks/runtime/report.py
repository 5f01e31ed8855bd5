"""What a run cost."""

from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np

from .trace import Trace

PHASES = ("read", "partition", "compile", "compute", "write", "total")


class Seconds(dict[str, float]):
    """Time by phase: `seconds["compute"]` or `seconds.compute`."""

    def __getattr__(self, phase: str) -> float:
        if phase not in self:
            raise AttributeError(phase)
        return self[phase]


@dataclass
class Report:
    vertices: int = 0
    edges: int = 0
    rounds: int = 0
    converged: bool = True
    gave_up: bool = False  # stopped by the engine's own round limit, not by `rounds=`
    vertex_updates: int = 0
    edge_visits: int = 0
    bytes_sent: int = 0  # from worker to worker, in the rounds
    replication: float = 1.0  # replicas for each vertex
    seconds: Seconds = field(default_factory=lambda: Seconds(dict.fromkeys(PHASES, 0.0)))
    mode: str = "sync"
    workers: int = 1
    input: str = ""  # how the graph was read
    facts: dict[str, Any] = field(default_factory=dict)  # an algorithm's own findings
    aggregators: dict[str, list[Any]] = field(default_factory=dict, repr=False)  # for each round
    traces: list[Trace] = field(default_factory=list, repr=False)  # only with a probe

    def record(self, name: str, value: np.ndarray) -> None:
        self.aggregators.setdefault(name, []).append(value if value.ndim else value.item())

    def to_dict(self) -> dict[str, Any]:
        """As plain data for JSON, which has no infinity or NaN: those become None."""
        names = [each.name for each in fields(self) if each.name != "traces"]
        return {name: plain(getattr(self, name)) for name in names}


def plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [plain(item) for item in value]
    return None if isinstance(value, float) and not np.isfinite(value) else value
