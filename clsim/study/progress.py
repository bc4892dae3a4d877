"""What a study shows while it runs: bars on a terminal, and a line a run elsewhere."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import TYPE_CHECKING, Any

from rich.console import Console
from rich.text import Text

from clsim.results.names import printable

if TYPE_CHECKING:
    from rich import progress

MAX_BARS = 16


def plain_console(**options: Any) -> Console:
    """Users' names stay text: none is read as markup."""
    return Console(markup=False, emoji=False, highlight=False, **options)


def say(console: Console, text: str) -> None:
    console.print("\n".join(map(printable, text.split("\n"))), soft_wrap=True)


class Display:
    def __init__(self, quiet: bool = False):
        self.console = plain_console(stderr=True, quiet=quiet)
        self.live: progress.Progress | None = None
        self.tasks: dict[str, progress.TaskID] = {}
        self.done = self.total = 0

    def say(self, text: str) -> None:
        say(self.console, text)

    def busy(self, text: str) -> AbstractContextManager[object]:
        """A spinner, for work of unknown length."""
        if not self.console.is_terminal:
            return nullcontext()
        return self.console.status(Text(printable(text)))

    @contextmanager
    def bars(self, runs: int) -> Iterator[None]:
        self.done, self.total = 0, runs
        if not self.console.is_terminal:
            yield
            return
        from rich import progress

        self.live = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            progress.TimeRemainingColumn(),
            console=self.console,
            transient=True,
            refresh_per_second=4,
            speed_estimate_period=600,
        )
        self.tasks = {"": self.live.add_task("Runs", total=runs)}
        with self.live:
            yield

    def advance(self, name: str, done: int, total: int) -> None:
        if self.live is None:
            return
        if name not in self.tasks and len(self.tasks) <= MAX_BARS:
            self.tasks[name] = self.live.add_task(f"  {printable(name)}", total=total)
        if name in self.tasks:
            self.live.update(self.tasks[name], completed=done)

    def end(self, name: str) -> None:
        self.done += 1
        if self.live is None:
            self.say(f"[{self.done}/{self.total}] {name}")
            return
        self.live.advance(self.tasks[""])
        if name in self.tasks:
            self.live.remove_task(self.tasks.pop(name))
