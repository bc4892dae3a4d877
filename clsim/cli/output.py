"""What the commands print."""

from typing import TYPE_CHECKING

from rich.console import Console

from clsim.study.layout import TABLE
from clsim.study.names import variant_name
from clsim.study.progress import printable

if TYPE_CHECKING:
    from clsim.study.results import Results


def plain_console() -> Console:
    """Users' names stay text: none is read as markup."""
    return Console(markup=False, emoji=False, highlight=False)


def present(results: "Results", no_report: bool) -> None:
    from clsim.report import terminal_table

    console = plain_console()
    console.print(terminal_table(results))
    lines = [""]
    for choice in results.tuning:
        lines.append(
            f"Tuned on {choice['world']}: {variant_name(choice['agent'], choice['chosen'])}"
        )
    for label, found in (results.transfer or {}).get("orders", {}).items():
        lines.append(f"Proposed {label} order for learning speed: {', '.join(found['order'])}")
    if results.failures:
        lines.append(f"{len(results.failures)} run(s) failed: see error.txt in their folders.")
    if (table := results.folder / TABLE).exists():  # a killed study has none yet
        lines.append(f"Results: {table}")
    console.print(printable("\n".join(lines)), soft_wrap=True)
    if not no_report:
        console.print(printable(f"Report:  {results.report()}"), soft_wrap=True)
