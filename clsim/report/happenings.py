"""What happened in a run, in words: the changes that it noticed and the limits that it met."""

from clsim.report import wording
from clsim.results.record import RunRecord, alarms

MOST_LISTED = 12
MOST_LIMITS = 3


def changes(run: RunRecord) -> str | None:
    """In words, if the run replayed a file and the agent had a belief. Contexts count from 1."""
    if not {"rows", "belief"} <= run.arrays.keys():
        return None
    rows, belief = run.arrays["rows"], run.arrays["belief"]
    found = [f"to {belief[step] + 1} at row {rows[step]:,}" for step in alarms(belief)]
    if len(found) > MOST_LISTED:
        found[MOST_LISTED:] = [f"and {len(found) - MOST_LISTED:,} more times"]
    return f"changed context {'; '.join(found)}" if found else "noticed no change"


def limits(run: RunRecord) -> str:
    """Each limit when it was first met, and any excess over the budget; empty if there was none."""
    met = [event for event in run.meta["events"] if event["kind"] == "limit"]
    first = {event["text"]: event["step"] for event in reversed(met)}
    lines = [f"Step {first[text]:,}: {text}" for text in sorted(first, key=first.__getitem__)]
    if len(lines) > MOST_LIMITS:
        lines[MOST_LIMITS:] = [f"And {len(lines) - MOST_LIMITS:,} more."]
    if run.summary.get("over_budget"):
        held, budget = map(wording.size, (run.summary["memory_bytes"], run.meta["budget"]))
        lines.append(f"It held {held}, over the budget of {budget}.")
    return " ".join(lines)
