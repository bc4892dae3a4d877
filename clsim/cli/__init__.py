"""The `clsim` command. It exits 1 if a run or a check fails, and 2 on a mistake in the input."""

import faulthandler
import gc
import sys

from clsim.cli.commands import app
from clsim.errors import InputError
from clsim.study.progress import Display
from clsim.system.resources import collect_seldom

INTERRUPTED = 130
RESUME = "Finished runs are kept, and the same command resumes."


def main() -> None:
    collect_seldom()
    faulthandler.enable(2)  # a crash in a plug-in's native code then says where
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]  # a pipe may lack ± or θ
    try:
        app(prog_name="clsim")
    except InputError as error:
        Display().say(f"Error: {error}")
        sys.exit(2)
    except OSError as error:
        Display().say(f"Error: {error}\n{RESUME}")
        sys.exit(1)
    except SystemExit as ending:
        if ending.code == INTERRUPTED:
            Display().say(f"Stopped. {RESUME}")
        raise
    finally:
        gc.freeze()  # or Python would search torch's objects once more as it exits
