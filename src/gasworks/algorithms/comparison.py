"""What `compare` finds: a row for each mode, and the runs behind it."""

import json
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any

import numpy as np

from .. import datasets
from ..errors import InputError
from ..graph import Ids
from ..runtime import Report, Result
from ..runtime.report import plain
from ..runtime.trace import ACTIVITIES, WAITING


@dataclass
class Trial:
    """One run, and how good its answer was."""

    report: Report
    error: float

    @property
    def seconds(self) -> float:
        return self.report.seconds.compute

    @property
    def waiting(self) -> float:
        """The share of all workers' time."""
        spent = np.sum([trace.seconds() for trace in self.report.traces], axis=0)
        return float(spent[WAITING] / (spent.sum() or 1))

    @property
    def start(self) -> float:
        return float(min(trace.times[0] for trace in self.report.traces))

    def when(self, updates: list[int]) -> np.ndarray:
        """The seconds into this run's rounds at which it had made so many vertex updates."""
        rounds = np.concatenate([[(0, self.start, 0, 0)], *(t.rounds for t in self.report.traces)])
        _, ends, _, made = rounds[rounds[:, 1].argsort(stable=True)].T
        seconds: np.ndarray = np.interp(updates, made.cumsum(), ends - self.start)
        return seconds

    def to_dict(self) -> dict[str, Any]:
        traces = [vars(trace) for trace in self.report.traces]
        return {"error": self.error, "report": self.report.to_dict(), "workers": traces}


def typical(trials: list[Trial]) -> Trial:
    """The run with the median time."""
    return sorted(trials, key=lambda trial: trial.seconds)[len(trials) // 2]


def drawing() -> Any:
    try:
        return import_module(f"{__package__}.picture")
    except ModuleNotFoundError as error:
        if error.name != "matplotlib":
            raise
        raise InputError("--plot needs Matplotlib: pip install 'gasworks[plot]'") from None


@dataclass(repr=False, eq=False)
class Comparison(Result):
    """A table with a row for each mode. `trials` has the timed runs, `curves` those cut short."""

    trials: dict[str, list[Trial]] = field(default_factory=dict)
    curves: dict[str, list[Trial]] = field(default_factory=dict)

    @classmethod
    def of(
        cls, report: Report, trials: dict[str, list[Trial]], curves: dict[str, list[Trial]]
    ) -> Comparison:
        def column(summary: Any, figure: Any) -> np.ndarray:
            return np.array([summary([figure(t) for t in each]) for each in trials.values()])

        table = {
            "mode": Ids(list(trials)),
            "seconds": column(np.median, lambda trial: trial.seconds),
            "spread": column(np.ptp, lambda trial: trial.seconds),
            **{
                name: column(np.median, lambda t, name=name: getattr(t.report, name)).astype(int)
                for name in ("rounds", "vertex_updates", "edge_visits", "bytes_sent")
            },
            "waiting": column(np.median, lambda trial: trial.waiting),
            "error": column(np.max, lambda trial: trial.error),
        }
        return cls(table, report, "seconds", descending=False, trials=trials, curves=curves)

    def cells(self, k: int | None = None) -> list[list[str]]:
        """Short enough for a terminal of 80 columns."""
        shown = self if k is None else self.best(k)
        header = ["mode", "seconds", "spread", "rounds", "updates", "visits", "bytes", "wait"]
        return [[*header, "error"]] + [
            [mode, f"{time:.3f}", f"{spread:.3f}", *map(_short, counts), f"{wait:.0%}", f"{e:.3g}"]
            for mode, time, spread, *counts, wait, e in zip(
                *(shown[name] for name in self.columns), strict=True
            )
        ]

    def save(self, path: Any) -> None:
        """Write every run's report, error and traces as JSON."""
        data = self.report.facts | {"activities": ACTIVITIES}
        for name, runs in ("trials", self.trials), ("curves", self.curves):
            data[name] = {mode: [trial.to_dict() for trial in each] for mode, each in runs.items()}
        with datasets.whole_file(path) as stream:
            stream.write(json.dumps(plain(data)).encode() + b"\n")


def _short(count: int) -> str:
    for unit, size in ("G", 1e9), ("M", 1e6):
        if count >= size:
            return f"{count / size:.1f}{unit}"
    return str(count)
