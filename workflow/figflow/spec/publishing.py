"""The `numbers`, `tables` and `claims` of paper.yaml."""

from __future__ import annotations

from typing import Any

from figflow.spec.paper import Paper
from figflow.spec.problems import Problems


def resolve(paper: Paper, settings: dict[str, Any], problems: Problems) -> dict[str, Any]:
    return {}
