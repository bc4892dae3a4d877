"""Where jobs run: in this process, or in worker processes on this machine.

An executor takes jobs while it has room, and hands each of their messages to `receive` with the
job's ticket. Workers write no results, and end with the study's process.
"""

import faulthandler
import os
import signal
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

from clsim.study.job import THREAD_VARIABLES, Job, pack, perform, perform_packed
from clsim.study.messages import Ending, Lost, Message
from clsim.system.processes import cause_of_death, contained, end_with
from clsim.system.resources import collect_seldom

Receive = Callable[[int, Message], None]


class Executor(Protocol):
    capacity: int

    def submit(self, ticket: int, job: Job) -> None: ...

    def wait(self, receive: Receive) -> None:
        """Pass on at least one message, or return after a moment."""

    def close(self) -> None: ...


class InProcess:
    """No start-up cost, and a debugger works."""

    capacity = 1

    def submit(self, ticket: int, job: Job) -> None:
        self.next = ticket, job

    def wait(self, receive: Receive) -> None:
        ticket, job = self.next
        with contained():
            ending = perform(job, partial(receive, ticket))
        receive(ticket, ending)

    def close(self) -> None:
        pass


@dataclass
class _Worker:
    process: Any
    ticket: int | None = None


class Processes:
    """Workers are spawned once and reused. Each has its own pipe, so a crash costs one run."""

    def __init__(self, capacity: int, threads: int):
        self.capacity = capacity
        self.environment = dict.fromkeys(THREAD_VARIABLES, str(threads))
        self.workers: dict[Any, _Worker] = {}

    def submit(self, ticket: int, job: Job) -> None:
        packed = pack(job)
        while len(self.workers) < self.capacity:  # all at once: a send waits for its reader
            self._spawn()
        pipe = next(pipe for pipe, worker in self.workers.items() if worker.ticket is None)
        self.workers[pipe].ticket = ticket
        with suppress(OSError):  # it has died, as `wait` will find
            pipe.send_bytes(packed)

    def wait(self, receive: Receive) -> None:
        from multiprocessing.connection import wait

        ready: list[Any] = wait(list(self.workers), timeout=1)
        # A dead worker's pipe stays open while a child that it forked lives on.
        silent = [p for p, w in self.workers.items() if p not in ready and not w.process.is_alive()]
        for pipe in ready + silent:
            worker, message = self.workers[pipe], None
            with suppress(EOFError, OSError):
                message = pipe.recv() if pipe in ready else None
            if message is None:
                worker.process.join(5)  # its pipe closes just before it ends
                message = Lost(f"its process {cause_of_death(self._stop(pipe))}")
            if (ticket := worker.ticket) is not None:
                worker.ticket = None if isinstance(message, Ending) else ticket
                receive(ticket, message)

    def close(self) -> None:
        for pipe in list(self.workers):
            self._stop(pipe)

    def _spawn(self) -> None:
        # Unlike multiprocessing's own, loky's processes do not run the user's script again.
        from loky.backend import get_context

        context = get_context("loky")
        ours, theirs = context.Pipe()
        process = context.Process(target=_serve, args=(theirs, os.getpid()), env=self.environment)
        process.start()
        theirs.close()
        self.workers[ours] = _Worker(process)

    def _stop(self, pipe: Any) -> int:
        from loky.backend.utils import kill_process_tree

        process = self.workers.pop(pipe).process
        if process.is_alive():
            kill_process_tree(process)
        pipe.close()
        return process.exitcode


def _serve(pipe: Any, study: int) -> None:
    end_with(study)
    faulthandler.enable()  # a crash in native code then says where
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the study, which stops us
    collect_seldom()
    with suppress(EOFError, OSError):  # the study has ended
        while True:
            ending = perform_packed(pipe.recv_bytes(), pipe.send)
            print(end="", flush=True)  # what the agent printed
            pipe.send(ending)
