"""Where in a user's file an agent noticed a change."""

from clsim.evaluation.detection import alarms
from clsim.results.record import RunResult

MOST_LISTED = 12


def changes(run: RunResult) -> str | None:
    """In words, if the run replayed a file and the agent had a belief. Contexts count from 1."""
    if not {"rows", "belief"} <= run.arrays.keys():
        return None
    rows, belief = run.arrays["rows"], run.arrays["belief"]
    found = [f"to {belief[step] + 1} at row {rows[step]:,}" for step in alarms(belief)]
    if len(found) > MOST_LISTED:
        found[MOST_LISTED:] = [f"and {len(found) - MOST_LISTED:,} more times"]
    return f"changed context {'; '.join(found)}" if found else "noticed no change"
