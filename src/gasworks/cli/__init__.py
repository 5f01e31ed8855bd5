"""The `gasworks` command: its start, its end and its exit status."""

import gc
import os
import signal
import sys
import threading
import time

from ..errors import GasworksError, InputError

GRACE_SECONDS = 2.0


def main() -> int:
    # NumPy's BLAS would start threads that only compete with ours.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    _end_on_signals()
    try:
        gc.disable()  # imports make many objects and no garbage
        from .commands import execute

        gc.freeze()
        gc.enable()
        status = execute(sys.argv[1:])
        sys.stdout.flush()
        return status
    except BrokenPipeError:  # `| head` has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except KeyboardInterrupt:
        return _fail("interrupted")
    except MemoryError:
        return _fail("out of memory")
    except (GasworksError, OSError) as error:
        return _fail(str(error), 2 if isinstance(error, InputError) else 1)


def _fail(message: str, status: int = 1) -> int:
    from .terminal import say

    say(f"gasworks: {message}")
    return status


def _end_on_signals() -> None:
    """Python acts on a signal only between kernels, and a user's loop may never return."""
    heard, alarm = os.pipe()
    os.set_blocking(alarm, False)
    signal.set_wakeup_fd(alarm)
    signal.signal(signal.SIGTERM, signal.default_int_handler)

    def watch() -> None:
        while os.read(heard, 1)[0] not in (signal.SIGINT, signal.SIGTERM) or "pdb" in sys.modules:
            pass
        time.sleep(GRACE_SECONDS)
        os._exit(_fail("interrupted"))

    threading.Thread(target=watch, daemon=True).start()
