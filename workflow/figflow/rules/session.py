"""What the rules need around a Snakemake run: the plan, the command of a job, and a summary."""

import atexit
import os
import shlex
import sys
import time
from contextlib import ExitStack
from pathlib import Path

from figflow.errors import FigflowError
from figflow.plan import jobs, lock, outcome
from figflow.plan.digests import BUILD, signature
from figflow.plan.graph import Plan
from figflow.plan.settings import PAPER
from figflow.rules.internals import Invocation
from figflow.spec.targets import unknown_target
from figflow.stages import warm

COMMAND = shlex.join(jobs.COMMAND).replace("{", "{{").replace("}", "}}")
PLANNED = Path(BUILD, "stamps", ".planned")
_TOO_EARLY = "note: the figures do not show the points measured just now. Run `snakemake figures`."
_HELD = ExitStack()


def start(snakemake: Invocation) -> Plan:
    """Validate paper.yaml and bring the stamps up to date, before any job runs."""
    builds = snakemake.is_main and not snakemake.is_dry
    if snakemake.is_main and Path(PAPER).exists():
        try:
            lock.take(_HELD)
        except KeyboardInterrupt:
            sys.exit(130)
    started_ns = time.time_ns()
    # An edit to paper.yaml nearly always means work, so the imports need not wait for the plan.
    early = builds and (signature(PAPER) or [0] * 3)[2] > (signature(PLANNED) or [0] * 3)[2]
    if early:
        warm.start()
    try:
        plan = Plan()
        if snakemake.is_main:
            plan.write_stamps()
            PLANNED.touch()
    except FigflowError as error:
        sys.exit(f"error: {error}")
    except OSError as error:
        sys.exit(f"error: {error}. Nothing was built, so figures may be out of date.")
    if builds and not early and any(job.reasons for job in plan.makers()):
        warm.start()
    snakemake.filter_log(lambda word: unknown_target(word, plan.figures, plan.trials))
    for note in plan.settings.too_wide if snakemake.is_main else ():
        print(f"note: {note}", file=sys.stderr)
    if snakemake.is_dry:
        for name, job in plan.figures.items():
            if job.reasons:
                print(f"{name} is out of date: {'; '.join(job.reasons)}", file=sys.stderr)
    elif builds:
        outcome.retire_removed(plan)
        for job in plan.makers():
            _ = job.reasons  # as they are before any job runs
        # Not in `onsuccess`, which a user's own handler would replace.
        atexit.register(_finish, plan, Path.cwd(), started_ns)
    return plan


def begin(snakemake: Invocation) -> None:
    """Once the jobs are known. Hours of trials, or of a user's rule, must not hold up figures."""
    pending = snakemake.pending()
    if not any(path.startswith(str(PLANNED.parent)) for _, paths in pending for path in paths[:1]):
        atexit.unregister(_finish)  # what changes from now on is another build's work
        _HELD.close()
    elif any(rule == "measure_point" for rule, _ in pending):
        atexit.register(print, _TOO_EARLY, file=sys.stderr)


def _finish(plan: Plan, folder: Path, started_ns: int) -> None:
    os.chdir(folder)
    outcome.report(plan, started_ns)
