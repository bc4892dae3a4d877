"""A results folder, opened for writing. Only the process that holds its lock writes there."""

import hashlib
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any
from zipfile import is_zipfile

from clsim.errors import InputError
from clsim.results import layout
from clsim.results.folder import ResultsFolder
from clsim.results.record import RunResult, summary_row
from clsim.study.grid import Cell
from clsim.system import files

Say = Callable[[str], None]
_OURS = ("results.csv", "report.html", "runs", "figures", "tables", "tuning", "checkpoints")


@contextmanager
def locked(folder: Path, say: Say) -> Iterator[None]:
    """One command at a time. The system frees the lock of a process that is killed."""
    from filelock import FileLock, Timeout

    try:
        folder.mkdir(parents=True, exist_ok=True)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot make the folder {folder} ({error}). Choose another.") from None
    lock = FileLock(folder / ".lock")
    try:
        lock.acquire(timeout=0)
    except Timeout:
        say(f"Another command is using {folder}. Waiting for it to end.")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


class Store:
    def __init__(self, folder: Path, say: Say):
        self.folder, self.say = folder, say
        self.index: dict[str, Any] = {"format": layout.FORMAT, "name": "", "description": ""}
        self.entries: dict[tuple[str, str], dict[str, Any]] = {}
        if (folder / layout.INDEX).exists():
            self.index = layout.read_index(folder)
            self.entries = {(e["world"], e["agent"]): e for e in self.index["cells"]}
        elif taken := [name for name in _OURS if (folder / name).exists()]:
            raise InputError(
                f"{folder} is not a results folder, yet holds {taken[0]}, which clsim would "
                "overwrite. Choose another --out."
            )

    def outdated(self, cells: list[Cell]) -> dict[tuple[str, str], str]:
        """The stored cells whose names now mean something else, each with what has changed."""
        wanted = {cell.names: cell.identity for cell in cells}
        worlds = {cell.world.name: {"world": cell.world.digest} for cell in cells}
        changes = {}
        for names, entry in self.entries.items():
            identity = wanted.get(names) or worlds.get(names[0], {})
            if parts := [k for k, value in identity.items() if entry["identity"].get(k) != value]:
                changes[names] = " and ".join(parts)
        return changes

    def conflict(self, cells: list[Cell]) -> str | None:
        """Why these cells would overwrite the work of another experiment, if they would."""
        for (world, agent), parts in self.outdated(cells).items():
            runs, begun = self._folder(world, agent), self._folder(world, agent, "checkpoints")
            work = [*runs.glob("seed-*"), *(runs / path.stem for path in begun.glob("seed-*"))]
            if not all(map(layout.failed, work)):
                return f"{self.folder} holds runs of {agent} on {world} with a different {parts}"
        return None

    def adopt(self, cells: list[Cell], name: str, description: str) -> None:
        """Enter the cells in the index, and delete what they outdate."""
        for names in self.outdated(cells):
            if runs := layout.run_folders(self._folder(*names)):
                self.say(f"Deleting {len(runs)} outdated run(s) of {names[1]} on {names[0]}.")
            for top in ("runs", "checkpoints", "tensorboard"):
                files.discard(self._folder(*names, top))
            del self.entries[names]
        for cell in cells:
            self.entries[cell.names] = {
                "world": cell.world.name,
                "agent": cell.agent.name,
                "base_world": cell.world.base,
                "base_agent": cell.agent.base,
                "sweep": cell.world.sweep | cell.agent.sweep,
                "folder": self._folder(*cell.names).relative_to(self.folder).as_posix(),
                "identity": cell.identity,
                "tuning": self.choice(cell),
            }
        self.index |= {"name": name, "description": description}
        self._write_index()

    def choice(self, cell: Cell) -> dict[str, Any] | None:
        return self.entries.get(cell.names, {}).get("tuning")

    def save_choice(self, cell: Cell, choice: dict[str, Any]) -> None:
        self.entries[cell.names]["tuning"] = choice
        self._write_index()

    def finished(self, cell: Cell, seed: int) -> bool:
        """Failed and damaged runs are not: the same command tries them again."""
        folder = self.run_folder(cell, seed)
        with suppress(OSError, ValueError, KeyError, TypeError):
            identity = json.loads((folder / layout.RUN).read_bytes())["meta"]["identity"]
            return identity == cell.digest and is_zipfile(folder / "arrays.npz")
        return False

    def save(self, cell: Cell, seed: int, result: RunResult) -> None:
        summary = result.summary | {"world": cell.world.name, "agent": cell.agent.name}
        meta = result.meta | {"identity": cell.digest}
        with files.atomic(self.run_folder(cell, seed)) as draft:
            replace(result, summary=summary, meta=meta).save(draft)
        self._checkpoint_path(cell, seed).unlink(missing_ok=True)

    def save_failure(self, cell: Cell, seed: int, traceback: str) -> None:
        row = summary_row(world=cell.world.name, agent=cell.agent.name, seed=seed, status="failed")
        with files.atomic(self.run_folder(cell, seed)) as draft:
            RunResult(row).save(draft)
            (draft / layout.ERROR).write_text(traceback, "utf-8", "backslashreplace")

    def save_checkpoint(self, cell: Cell, seed: int, state: bytes) -> None:
        files.write(self._checkpoint_path(cell, seed), _checksum(cell, seed, state) + state)

    def checkpoint(self, cell: Cell, seed: int) -> bytes | None:
        path = self._checkpoint_path(cell, seed)
        if not path.exists():
            return None
        content = path.read_bytes()
        checksum, state = content[:32], content[32:]
        if checksum == _checksum(cell, seed, state):
            return state
        self.say(f"The checkpoint {path} is damaged, so its run starts again.")
        return None

    def close(self, cells: list[Cell]) -> ResultsFolder:
        """Write results.csv, and drop the folders of checkpoints that are no longer needed."""
        results = ResultsFolder(self.folder, [(*c.names, seed) for c in cells for seed in c.seeds])
        results.write_table()
        if not any((self.folder / "checkpoints").glob("*/*/seed-*")):
            files.discard(self.folder / "checkpoints")
        return results

    def run_folder(self, cell: Cell, seed: int, top: str = "runs") -> Path:
        return self._folder(*cell.names, top) / f"seed-{seed}"

    def _folder(self, world: str, agent: str, top: str = "runs") -> Path:
        return self.folder / top / files.file_name(world) / files.file_name(agent)

    def _checkpoint_path(self, cell: Cell, seed: int) -> Path:
        return self.run_folder(cell, seed, "checkpoints").with_suffix(".ckpt")

    def _write_index(self) -> None:
        index = self.index | {"cells": list(self.entries.values())}
        files.write(self.folder / layout.INDEX, json.dumps(index, indent=1, default=str).encode())


def _checksum(cell: Cell, seed: int, state: bytes) -> bytes:
    """It covers the run's identity too, so that a checkpoint never resumes another run."""
    digest = hashlib.sha256(f"{cell.digest} {seed}".encode())
    digest.update(state)
    return digest.digest()
