"""What a build leaves in the output folder, and its summary."""

import shutil
import sys
from contextlib import suppress
from pathlib import Path

from figflow.errors import listing
from figflow.files import atomic
from figflow.plan.digests import BUILD, signature
from figflow.plan.graph import Plan
from figflow.plan.jobs import RECEIPT, UNFINISHED, Job
from figflow.trials import store

STALE = Path(BUILD, "stale")


def _set_aside(path: str) -> None:
    try:
        STALE.mkdir(parents=True, exist_ok=True)
        shutil.move(path, STALE / Path(path).name)
    except OSError:  # on a full disk, no figure is still better than a wrong one
        with suppress(OSError):
            Path(path).unlink()


def retire_removed(plan: Plan) -> None:
    """Clear away the outputs of figures that are no longer declared, unless someone edited them."""
    wanted = {path for job in plan.jobs.values() for path in job.outputs}
    for stage in {"draw", "numbers", "table", *(j.stage for j in plan.jobs.values() if j.outputs)}:
        for folder in Path(BUILD, stage).glob("*/"):
            job = plan.jobs.get((stage, folder.name))
            receipt = job.receipt if job else atomic.read_cached(folder / RECEIPT)
            for path, digest in receipt["outputs"].items() if receipt else ():
                if path not in wanted and plan.digests.file(path) == digest:
                    _set_aside(path)
                    _say(f"moved {path} to {STALE}/: paper.yaml no longer makes it")
            if job is None:
                shutil.rmtree(folder, ignore_errors=True)


def report(plan: Plan, started_ns: int) -> None:
    """Summarise the run. What could not be rebuilt must not stay where a paper would include it."""

    def touched(path: str) -> bool:
        found = signature(path)
        return found is not None and found[2] >= started_ns - 10**7

    def ran(job: Job) -> bool:
        """`--touch` changes a receipt's times, and no more."""
        return touched(job.receipt_path) and atomic.read_cached(job.receipt_path) != job.receipt

    stopped = {job for job in plan.jobs.values() if touched(f"{job.folder}/{UNFINISHED}")}
    failed = [j for j in plan.jobs.values() if stopped and j.outputs and stopped & set(j.chain())]
    moved = [path for job in failed for path in job.outputs if Path(path).exists()]
    for path in moved:
        _set_aside(path)
    broken = [name for name, job in plan.figures.items() if job in failed]
    drawn = [name for name, job in plan.figures.items() if ran(job)]
    current = [name for name, job in plan.figures.items() if not job.reasons and name not in drawn]
    waiting = len(plan.figures) - len({*broken, *drawn, *current})
    counts = [f"{len(drawn)} drawn", f"{len(current)} up to date"]
    counts += [f"{waiting} out of date"] * bool(waiting)
    counts += [f"{len(broken)} failed ({listing(broken)})"] * bool(broken)
    behind = [job for job in plan.jobs.values() if job.reasons]
    if broken or drawn or (waiting and any(touched(job.receipt_path) for job in behind)):
        _say(f"figures: {', '.join(counts)}")
    for job in behind if drawn else ():
        left = job.stage != "draw" and job.outputs and job not in failed
        if left and not ran(job) and Path(job.outputs[0]).exists():
            _say(f"{job.outputs[0]} is out of date; `snakemake figures` writes it")
    if moved:
        _say(f"moved to {STALE}/, as they are out of date: {listing(moved)}")
    for note in partial_trials(plan, drawn + [key for key, job in plan.quoted.items() if ran(job)]):
        _say(f"note: {note}")


def partial_trials(plan: Plan, figures: list[str]) -> list[str]:
    """A mean over half the seeds looks like any other."""
    users: dict[tuple[str, int | None], list[str]] = {}
    for figure in figures:
        for name in plan.settings.behind(figure):
            if (dataset := plan.settings.datasets[name]).trial:
                users.setdefault((dataset.trial, dataset.take), []).append(figure)
    return [
        f"trial '{trial}' lacks {count} of its points, so these show only part of it: "
        f"{listing(names)}"
        for (trial, take), names in users.items()
        if (count := store.missing(trial, plan.trials[trial], take))
    ]


def _say(message: str) -> None:
    print(message, file=sys.stderr)
