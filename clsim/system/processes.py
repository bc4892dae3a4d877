"""Keeping users' code from moving or silently ending a process, and a worker from outliving it."""

import ctypes
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import chdir, contextmanager, suppress
from threading import Thread
from typing import NoReturn

from clsim.errors import AgentError

_PR_SET_PDEATHSIG = 1
_exit = os._exit
_guarded: list[int] = []  # process ids: a forked child may end as it likes


@contextmanager
def contained() -> Iterator[None]:
    """Within this, `os._exit` raises. Afterwards, the working directory is as it was."""
    before, os._exit = os._exit, _refuse_exit
    _guarded.append(os.getpid())
    try:
        with chdir("."):
            yield
    finally:
        _guarded.pop()
        os._exit = before


def _refuse_exit(status: int) -> NoReturn:
    if os.getpid() not in _guarded:
        _exit(status)
    raise AgentError(f"it called os._exit({status}), which would end the whole command.")


def end_with(parent: int) -> None:
    """Have this process end when its parent does, however busy it is then."""
    import psutil

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            psutil.Process(parent).wait()
        _exit(1)

    if sys.platform != "linux":
        Thread(target=watch, daemon=True).start()
        return
    # The kernel does it, even where native code never lets a thread run.
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    if os.getppid() != parent:
        _exit(1)


def cause_of_death(code: int) -> str:
    """In words, from an exit code that is minus the signal if there was one."""
    if code >= 0:
        return f"ended with exit code {code}"
    hint = ", as the system does when memory runs out" if code == -9 else ""
    return f"was ended by signal {-code} ({signal.strsignal(-code)}){hint}"
