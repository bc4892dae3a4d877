"""Unfinished runs on disk. They are pickles, which run code, so each is signed by its writer.

A file is a line that names the release and the run, a signature, and the state.
"""

import hmac
import secrets
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

import platformdirs

from clsim.system import files
from clsim.system.version import VERSION

_SIGNATURE_BYTES = 32


class Checkpoints:
    def __init__(self, say: Callable[[str], None]):
        self.say = say

    def write(self, path: Path, digest: str, state: bytes) -> None:
        heading = _heading(path, digest)
        files.write(path, heading + self._signature(heading, state) + state)

    def read(self, path: Path, digest: str) -> bytes | None:
        """The state, only if this user's clsim, of this release, saved it for this run."""
        if not path.is_file():
            return None
        with path.open("rb") as file:
            heading, signature, state = file.readline(), file.read(_SIGNATURE_BYTES), file.read()
        if not heading.startswith(f"clsim {VERSION} ".encode()):
            fault = "is not from this release of clsim"
        elif heading != _heading(path, digest):
            fault = "is from an earlier version of this run"
        elif not hmac.compare_digest(signature, self._signature(heading, state)):
            fault = "is damaged, or was written by another user or on another machine"
        else:
            return state
        self.say(f"The checkpoint {path} {fault}, so its run starts again.")
        return None

    def _signature(self, heading: bytes, state: bytes) -> bytes:
        signature = hmac.new(self._key, heading, "sha256")
        signature.update(state)
        return signature.digest()

    @cached_property
    def _key(self) -> bytes:
        """Kept apart from results and data, which people share."""
        from filelock import FileLock

        path, key = platformdirs.user_state_path("clsim") / "key", secrets.token_bytes(32)
        try:
            path.parent.mkdir(0o700, parents=True, exist_ok=True)
            with FileLock(path.with_suffix(".lock")):
                path.touch(0o600)
                if len(kept := path.read_bytes()) == len(key):
                    return kept
                path.write_bytes(key)
        except OSError as error:
            self.say(
                f"Cannot keep the key that signs checkpoints ({error}), so a later command will "
                "not resume from them. Set XDG_STATE_HOME to a folder of your own."
            )
        return key


def resumable(path: Path, digest: str) -> bool:
    """Whether this claims to be a checkpoint of that run. Its state is not read."""
    with path.open("rb") as file:
        return file.readline() == _heading(path, digest)


def _heading(path: Path, digest: str) -> bytes:
    return f"clsim {VERSION} {digest} {path.stem}\n".encode()
