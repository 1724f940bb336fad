"""What the rules need around a Snakemake run: the plan, the command of a job, and a summary."""

from __future__ import annotations

import atexit
import logging
import os
import re
import shlex
import shutil
import sys
import threading
import time
from pathlib import Path
from typing import Any

from figflow import atomic, warm
from figflow.errors import FigflowError, listing
from figflow.plan.digests import BUILD, signature
from figflow.plan.graph import Plan
from figflow.plan.jobs import RECEIPT, UNFINISHED, Job
from figflow.plan.publishing import makers
from figflow.plan.settings import PAPER

STAGES = "figflow.stages"
# -P keeps a user's own numbers.py or random.py from standing in for Python's.
COMMAND = f"{shlex.quote(sys.executable)} -P -m {STAGES} ".replace("{", "{{").replace("}", "}}")
STALE = Path(BUILD, "stale")
PLANNED = Path(BUILD, "stamps", ".planned")
_CHATTER = re.compile(
    r"Select jobs to execute|Execute \d+ jobs|Job failed, going on|Removing output files"
    r"|Assuming unrestricted shared|Building DAG of jobs|Using shell: |Exiting because a job"
    r"|Complete log|Elapsed time"
)
_STARTED_NS = time.time_ns()


def _worth_printing(record: logging.LogRecord) -> bool:
    """Drop the scheduler's chatter, and the shell command of a job that has said why it failed."""
    text = str(record.msg)
    return not _CHATTER.match(text) and not ("-P -m figflow." in text and "exit status 1." in text)


def start(workflow: Any) -> Plan:
    """Validate paper.yaml and bring the stamps up to date, before any job runs."""
    # A job on a cluster, or a user's `run:` rule, reads the Snakefile again.
    builds = workflow.is_main_process and not workflow.output_settings.dryrun
    # An edit to paper.yaml nearly always means work, so the imports need not wait for the plan.
    early = builds and (signature(PAPER) or [0] * 3)[2] > (signature(PLANNED) or [0] * 3)[2]
    if early:
        warm.start()
    try:
        plan = Plan()
        if workflow.is_main_process:
            plan.write_stamps()
            PLANNED.touch()
    except (FigflowError, OSError) as error:
        sys.exit(f"error: {error}")
    if builds and not early and any(job.reasons for job in makers(plan)):
        warm.start()
    if workflow.output_settings.quiet and not workflow.output_settings.verbose:
        logging.getLogger("snakemake.logging").addFilter(_worth_printing)
    if workflow.output_settings.dryrun:
        for name, job in plan.figures.items():
            if job.reasons:
                print(f"{name} is out of date: {'; '.join(job.reasons)}", file=sys.stderr)
    elif builds:
        _retire_removed(plan)
        # Not in `onsuccess`, which a user's own handler would replace.
        atexit.register(_finish, plan, Path.cwd())
    return plan


def stop_waiting() -> None:
    """After the last job, the timer of Snakemake's rate limit would hold its exit for a second."""
    for thread in threading.enumerate():
        if isinstance(thread, threading.Timer) and "snakemake" in thread.function.__module__:
            thread.cancel()


def _set_aside(path: str) -> None:
    STALE.mkdir(parents=True, exist_ok=True)
    shutil.move(path, STALE / Path(path).name)


def _retire_removed(plan: Plan) -> None:
    """Clear away the outputs of figures that are no longer declared, unless someone edited them."""
    wanted = {path for job in plan.jobs.values() for path in job.outputs}
    for stage in {"draw", "numbers", "table", *(j.stage for j in plan.jobs.values() if j.outputs)}:
        for folder in Path(BUILD, stage).glob("*/"):
            job = plan.jobs.get((stage, folder.name))
            receipt = job.receipt if job else atomic.read_cached(folder / RECEIPT)
            for path, digest in receipt["outputs"].items() if receipt else ():
                if path not in wanted and plan.digests.file(path) == digest:
                    _set_aside(path)
                    print(
                        f"moved {path} to {STALE}/: paper.yaml no longer makes it", file=sys.stderr
                    )
            if job is None:
                shutil.rmtree(folder, ignore_errors=True)


def _touched(path: str) -> bool:
    found = signature(path)
    return found is not None and found[2] >= _STARTED_NS - 10**7


def _failed(job: Job) -> bool:
    return _touched(f"{job.folder}/{UNFINISHED}")


def _finish(plan: Plan, folder: Path) -> None:
    """Summarise the run. What could not be rebuilt must not stay where a paper would include it."""
    os.chdir(folder)
    failed = [job for job in plan.jobs.values() if job.outputs and any(map(_failed, job.chain()))]
    moved = [path for job in failed for path in job.outputs if Path(path).exists()]
    for path in moved:
        _set_aside(path)
    broken = [name for name, job in plan.figures.items() if job in failed]
    drawn = [name for name, job in plan.figures.items() if _touched(job.receipt_path)]
    current = [name for name, job in plan.figures.items() if not job.reasons and name not in drawn]
    waiting = len(plan.figures) - len({*broken, *drawn, *current})
    counts = [f"{len(drawn)} drawn", f"{len(current)} up to date"]
    counts += [f"{waiting} out of date"] * bool(waiting)
    counts += [f"{len(broken)} failed ({listing(broken)})"] * bool(broken)
    if drawn or broken:
        print(f"figures: {', '.join(counts)}", file=sys.stderr)
    for job in plan.jobs.values():
        behind = job.stage != "draw" and job.outputs and job.reasons and job not in failed
        if drawn and behind and not _touched(job.receipt_path) and Path(job.outputs[0]).exists():
            print(
                f"{job.outputs[0]} is out of date; `snakemake figures` writes it", file=sys.stderr
            )
    if moved:
        print(f"moved to {STALE}/, as they are out of date: {listing(moved)}", file=sys.stderr)
