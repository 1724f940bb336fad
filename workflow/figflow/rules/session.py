"""What the rules need around a Snakemake run: the plan, the command of a job, and a summary."""

from __future__ import annotations

import atexit
import logging
import os
import re
import shlex
import sys
import threading
import time
from functools import partial
from pathlib import Path
from typing import Any

from figflow.errors import FigflowError
from figflow.plan import outcome
from figflow.plan.digests import BUILD, signature
from figflow.plan.graph import Plan
from figflow.plan.lock import Lock
from figflow.plan.settings import PAPER
from figflow.spec.targets import unknown_target
from figflow.stages import warm

STAGES = "figflow.stages"
# -P keeps a user's own numbers.py or random.py from standing in for Python's.
COMMAND = f"{shlex.quote(sys.executable)} -P -m {STAGES} ".replace("{", "{{").replace("}", "}}")
PLANNED = Path(BUILD, "stamps", ".planned")
_CHATTER = re.compile(
    r"Select jobs to execute|Execute \d+ jobs|Job failed, going on|Removing output files"
    r"|Assuming unrestricted shared|Building DAG of jobs|Using shell: |Exiting because a job"
    r"|Complete log|Elapsed time"
)
_EXPLAINED = re.compile(r"(?s)-P -m figflow\..*exit status (1|130)\.")
_TOO_EARLY = "note: the figures do not show the points measured just now. Run `snakemake figures`."
_LOCK = Lock()


def _worth_printing(record: logging.LogRecord) -> bool:
    """Drop the scheduler's chatter, and the shell command of a job that has said why it failed."""
    text = str(record.msg)
    return not _CHATTER.match(text) and not _EXPLAINED.search(text)


def _explain_target(plan: Plan, record: logging.LogRecord) -> bool:
    if found := re.search(r"No rule to produce (.+) \(if you use", str(record.msg)):
        record.msg = unknown_target(found[1], plan.figures, plan.settings.trials)
    return True


def start(workflow: Any) -> Plan:
    """Validate paper.yaml and bring the stamps up to date, before any job runs."""
    # A job on a cluster, or a user's `run:` rule, reads the Snakefile again.
    builds = workflow.is_main_process and not workflow.output_settings.dryrun
    if workflow.is_main_process and Path(PAPER).exists():
        try:
            _LOCK.take()
        except KeyboardInterrupt:
            sys.exit(130)
    started_ns = time.time_ns()
    # An edit to paper.yaml nearly always means work, so the imports need not wait for the plan.
    early = builds and (signature(PAPER) or [0] * 3)[2] > (signature(PLANNED) or [0] * 3)[2]
    if early:
        warm.start()
    try:
        plan = Plan()
        if workflow.is_main_process:
            plan.write_stamps()
            PLANNED.touch()
    except FigflowError as error:
        sys.exit(f"error: {error}")
    except OSError as error:
        sys.exit(f"error: {error}. Nothing was built, so figures may be out of date.")
    if builds and not early and any(job.reasons for job in plan.makers()):
        warm.start()
    logging.getLogger("snakemake.logging").addFilter(partial(_explain_target, plan))
    if workflow.output_settings.quiet and not workflow.output_settings.verbose:
        logging.getLogger("snakemake.logging").addFilter(_worth_printing)
    if workflow.output_settings.dryrun:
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


def begin(workflow: Any) -> None:
    """Once the jobs are known. Hours of trials, or of a user's rule, must not hold up figures."""
    jobs = list(workflow.dag.needrun_jobs())
    if not any(str(path).startswith(str(PLANNED.parent)) for job in jobs for path in job.input[:1]):
        _LOCK.release()
    elif any(job.rule.name == "measure_point" for job in jobs):
        atexit.register(print, _TOO_EARLY, file=sys.stderr)


def stop_waiting() -> None:
    """After the last job, the timer of Snakemake's rate limit would hold its exit for a second."""
    for thread in threading.enumerate():
        if isinstance(thread, threading.Timer) and "snakemake" in thread.function.__module__:
            thread.cancel()


def _finish(plan: Plan, folder: Path, started_ns: int) -> None:
    if not _LOCK.released:  # or what has changed since is another build's work
        os.chdir(folder)
        outcome.report(plan, started_ns)
