"""Jobs on a Ray cluster. Its workers need clsim and no shared disk: code and data go to them."""

import logging
import os
import sys
import tempfile
import time
from dataclasses import replace
from functools import cache
from importlib.util import find_spec
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np

from clsim.errors import InputError
from clsim.recipes.code import Code
from clsim.study.executors import Receive
from clsim.study.job import Job, pack, perform_packed
from clsim.study.messages import Ending, Failed, Lost, Message, Note, Progress
from clsim.system.resources import cores
from clsim.system.version import VERSION
from clsim.world.data import DataOptions, fingerprint, load_dataset, provide

MAX_QUEUED = 2000


class Parcel(NamedTuple):
    """What a job would otherwise read from the study's disk."""

    version: str
    files: tuple[tuple[str, bytes], ...]
    datasets: list[tuple[DataOptions, Any]]  # each with its reference in Ray's object store


class Cluster:
    def __init__(self, address: str, jobs: int | None, gpus: float | None):
        if find_spec("ray") is None:
            raise InputError("--ray needs Ray. Install it with: pip install ray")
        self.ray, self.ours = _connect(address)
        self.local, self.gpus, self.capacity = address == "local", gpus, jobs or MAX_QUEUED
        # We retry, from the last checkpoint. A worker holds its GPU memory until it ends, and Ray
        # reads `max_calls` only where a function is declared, not in `options`.
        self.cpu_task, self.gpu_task = (
            self.ray.remote(max_retries=0, max_calls=calls)(_work) for calls in (0, 1)
        )
        self.mailbox = self.ray.remote(num_cpus=0, max_restarts=-1, max_task_retries=-1)(
            _Mailbox
        ).remote()
        self.attempts = count()  # unlike tickets, never used twice: a late message is harmless
        self.running: dict[Any, tuple[int, int]] = {}
        self.stored: dict[str, Any] = {}
        self.parcels: dict[tuple[int, int], tuple[Parcel, Job]] = {}
        self.notes: list[tuple[int, Note]] = []
        self.checked: list[dict[str, float]] = []

    def submit(self, ticket: int, job: Job) -> None:
        gpus = float(job.conditions.device != "cpu") if self.gpus is None else self.gpus
        gpus *= job.trial is None
        self._check_room(ticket, {"CPU": job.threads, "GPU": gpus})
        attempt = next(self.attempts)
        task = (self.gpu_task if gpus else self.cpu_task).options(
            num_cpus=job.threads, num_gpus=gpus
        )
        result = task.remote(pack(job), self._parcel(job), self.mailbox, attempt)
        self.running[result] = attempt, ticket

    def wait(self, receive: Receive) -> None:
        while self.notes:
            receive(*self.notes.pop())
        self.ray.wait(list(self.running), timeout=0.5)
        ended, _ = self.ray.wait(list(self.running), num_returns=len(self.running), timeout=0)
        tickets = dict(self.running.values())
        for attempt, message in self.ray.get(self.mailbox.empty.remote()):
            if attempt in tickets:
                receive(tickets[attempt], message)
        for result in ended:
            try:
                ending = self.ray.get(result)
            except self.ray.exceptions.RayTaskError as error:
                ending = Failed(str(error))
            except self.ray.exceptions.RayError as error:
                ending = Lost(f"its Ray worker was lost ({type(error).__name__})")
            receive(self.running.pop(result)[1], ending)

    def close(self) -> None:
        if self.ours:
            self.ray.shutdown()
            return
        for result in self.running:
            self.ray.cancel(result, force=True)
        self.ray.kill(self.mailbox)

    def _check_room(self, ticket: int, request: dict[str, float]) -> None:
        """Ray would wait for ever for what no machine has, though a cluster may yet grow."""
        if request in self.checked:
            return
        self.checked.append(request)
        machines = [node["Resources"] for node in self.ray.nodes() if node["Alive"]]
        if not any(all(has.get(k, 0) >= need for k, need in request.items()) for has in machines):
            lack = f"no Ray machine has {request['CPU']} CPU(s) and {request['GPU']:g} GPU(s)"
            if self.local:
                raise InputError(f"{lack}. Lower --threads or --gpus, or use --device cpu.")
            self.notes.append((ticket, Note(f"{lack}. Waiting for one to join.")))

    def _parcel(self, job: Job) -> Parcel:
        key = id(job.world), id(job.agent)  # the job is kept beside it, so these stay unique
        if key not in self.parcels:
            sources = job.world.sources
            code = Code((job.agent, *(s for s in sources if not isinstance(s, DataOptions))))
            files = tuple((name, path.read_bytes()) for name, path in code.files.items())
            data = [s for s in sources if isinstance(s, DataOptions) and s.data is None]
            datasets = [(options, self._store(options)) for options in data]
            self.parcels[key] = Parcel(VERSION, files, datasets), job
        return self.parcels[key][0]

    def _store(self, options: DataOptions) -> Any:
        """Once for each data set. The workers on a machine then share its memory."""
        key = fingerprint(options) + options.model_dump_json()
        if key not in self.stored:
            dataset = load_dataset(options)
            arrays: dict[str, Any] = {
                k: np.asarray(v) for k, v in vars(dataset).items() if isinstance(v, np.memmap)
            }
            self.stored[key] = self.ray.put(replace(dataset, **arrays))
        return self.stored[key]


def _connect(address: str) -> tuple[Any, bool]:
    """Ray, and whether this connection is ours to end."""
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    if address == "local":
        return _start_private()
    import ray

    if ray.is_initialized():
        return ray, False
    try:
        ray.init(address, logging_level=logging.ERROR)
    except (ConnectionError, ValueError, RuntimeError) as error:
        raise InputError(f"--ray {address}: cannot connect: {error}") from None
    return ray, True


def _start_private() -> tuple[Any, bool]:
    """A Ray that listens on the loopback address alone and contacts nobody."""
    with patch.dict(os.environ, RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0"):
        import ray

        if ray.is_initialized():
            return ray, False
        # Even with the dashboard and usage reports off, Ray's API server would ask cloud
        # providers' metadata addresses where it runs. Tasks do not need that server.
        with (
            patch("ray._private.node.Node.start_api_server"),
            patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),
        ):
            ray.init(
                "local", num_cpus=cores(), include_dashboard=False, logging_level=logging.ERROR
            )
    return ray, True


class _Mailbox:
    def __init__(self) -> None:
        self.letters: list[tuple[int, Message]] = []

    def put(self, attempt: int, message: Message) -> None:
        self.letters.append((attempt, message))

    def empty(self) -> list[tuple[int, Message]]:
        letters, self.letters = self.letters, []
        return letters


def _work(packed: bytes, parcel: Parcel, mailbox: Any, attempt: int) -> Ending:
    import ray

    if parcel.version != VERSION:
        return Failed(f"This Ray worker has clsim {VERSION}, the study {parcel.version}.\n")
    for options, reference in parcel.datasets:
        provide(options, ray.get(reference))
    _install(parcel.files)
    quiet_until = 0.0

    def send(message: Message) -> None:
        nonlocal quiet_until
        if isinstance(message, Progress):
            if time.monotonic() < quiet_until:
                return
            quiet_until = time.monotonic() + 1
        mailbox.put.remote(attempt, message)  # to wait here would give this run's CPU away

    return perform_packed(packed, send)


@cache
def _install(files: tuple[tuple[str, bytes], ...]) -> tempfile.TemporaryDirectory[str]:
    """Make the plug-in's own imports work. The cache keeps the folder while the worker lives."""
    folder = tempfile.TemporaryDirectory(prefix="clsim-")
    for name, source in files:
        path = Path(folder.name, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(source)
    sys.path.insert(0, folder.name)
    return folder
