"""What gasworks raises and warns."""

import linecache
import re


class GasworksError(Exception):
    """A failure whose message says all that the user needs. Exit status 1."""


class InputError(GasworksError, ValueError):
    """Bad input or usage. Exit status 2."""


class ProgramError(InputError):
    """A mistake in a vertex program. The message names its file and line."""


class WorkerLost(GasworksError):
    """A worker process died or stopped answering."""


class ConvergenceWarning(UserWarning):
    """A run reached its round limit before it settled."""


def at_line(file: str, line: int, problem: str) -> ProgramError:
    """The error for a mistake at one line of the user's code, with that line quoted."""
    source = linecache.getline(file, line).strip()
    file = re.sub(r".*/ipykernel_\d+/\d+\.py$", "<cell>", file)  # a name that its user never saw
    return ProgramError(f"{file}, line {line}: {problem}" + (f"\n    {source}" if source else ""))
