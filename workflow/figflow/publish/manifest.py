"""An artifact's `manifest.json`: what it holds, and where each figure came from."""

from __future__ import annotations

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from figflow.errors import FigflowError
from figflow.plan.code import version
from figflow.publish import origins

if TYPE_CHECKING:
    from figflow.plan.graph import Plan

NAME = "manifest.json"
FORMAT, VERSION = "figflow-artifact", 1


def describe(
    plan: Plan, output: str, packages: dict[str, str], seconds: dict[str, Any]
) -> dict[str, Any]:
    """All but `files`. `seconds` are recorded ones, as this build's would differ on every run."""
    figures = {
        name: {
            "command": origins.command(name),
            "outputs": {f"{output}/{Path(p).name}": plan.digests.file(p) for p in job.outputs},
            "data": origins.data(job),
            "code": origins.code(job),
            "hardware": origins.hardware(plan, name),
            "rebuild_s": seconds.get("figures", {}).get(name),
        }
        for name, job in plan.figures.items()
    }
    return {
        "format": FORMAT,
        "version": VERSION,
        "figflow": version("figflow"),
        "python": "{}.{}".format(*sys.version_info),
        "venue": plan.settings.venue.name,
        "rebuild_s": seconds.get("total"),
        "figures": figures,
        "packages": packages,
    }


def load(path: Path = Path(NAME)) -> dict[str, Any] | None:
    """None if the file is absent, or another tool's."""
    try:
        found = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return None
    if not isinstance(found, dict) or found.get("format") != FORMAT:
        return None
    if found.get("version") != VERSION:
        raise FigflowError(
            f"{path}: has format version {found.get('version')}, and this figflow reads "
            f"version {VERSION}. Install the figflow that came with it."
        )
    return found


def pinned() -> dict[str, str]:
    """The versions that the artifact in the current folder was made with, if it is one."""
    return dict((load() or {}).get("packages", {}))
