"""The jobs that follow the figures."""

from __future__ import annotations

from typing import TYPE_CHECKING

from figflow.errors import FigflowError
from figflow.plan.jobs import Job

if TYPE_CHECKING:
    from figflow.plan.graph import Plan

# These run whenever they are asked for: a check must repeat its findings, and the others read
# files that no plan lists. So they need a stamp, but nothing in it.
_ON_REQUEST = ("check", "gallery", "paper", "artifact")


def add_jobs(plan: Plan) -> None:
    if numbers := plan.settings["numbers"]:
        figures = dict.fromkeys(number["figure"] for number in numbers.values())
        plan.add(
            "numbers",
            "numbers",
            {"numbers": numbers},
            needs=[plan.jobs["slice", figure] for figure in figures],
            outputs=[f"{plan.output}/numbers.tex"],
        )
    for name, table in plan.settings["tables"].items():
        plan.add(
            "table",
            name,
            table,
            needs=[plan.jobs["slice", table["figure"]]],
            outputs=[f"{plan.output}/{name}.tex"],
            lookups=plan.settings["series"],
        )
    for stage in _ON_REQUEST:
        plan.jobs[stage, "all"] = Job(stage, "all", plan.digests, {}, {})


def makers(plan: Plan, *stages: str) -> list[Job]:
    """The jobs of these stages; by default, all that write to the output folder."""
    stages = stages or ("draw", "numbers", "table")
    return [job for job in plan.jobs.values() if job.stage in stages]


def products(plan: Plan, *stages: str) -> list[str]:
    return [path for job in makers(plan, *stages) for path in job.outputs]


def require_current(plan: Plan, *stages: str) -> None:
    """Snakemake has just built these, but their inputs may have changed in the meantime."""
    for job in makers(plan, *stages):
        if job.reasons:
            raise FigflowError(
                f"{job.outputs[0]} is out of date: {job.reasons[0]}. Run the same command again."
            )
