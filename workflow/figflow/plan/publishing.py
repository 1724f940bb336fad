"""The jobs that follow the figures."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from figflow.plan.graph import Plan


def add_jobs(plan: Plan) -> None:
    pass
