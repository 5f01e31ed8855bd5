"""Running programs: workers, the rounds of each mode, and results."""

from .options import Options
from .report import Report
from .result import Result
from .session import Session, run
from .worker import Worker

__all__ = ["Options", "Report", "Result", "Session", "Worker", "run"]
