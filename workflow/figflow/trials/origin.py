"""What a result came from, and whether that has changed since."""

import glob
import hashlib
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from figflow.errors import FigflowError

# Raise a kind's number when a change to the worker or its models alters what the kind measures.
REVISIONS = {"budget": 1, "memory": 1, "layers": 1, "sharing": 1, "ranks": 1, "command": 1}

# The settings that bear on the numbers. A longer grid or another timeout changes none.
BEARING = ["command", "workload", "mechanism", "jobs", "python", "env", "capacity"]
BEARING += ["repeats", "warmup", "batches", "seed", "gpus", "cpus"]

WHOLE_BYTES = 64 * 2**20
_SCRIPT = re.compile(r"[\w./+-]+\.(?:py|sh|bash|jl|lua|R)\b")


def digest(path: str) -> str | None:
    """Of a file's contents; of the size and both ends, for one too large to read at every point."""
    try:
        with Path(path).open("rb") as file:
            size, summary = Path(path).stat().st_size, hashlib.sha256(file.read(WHOLE_BYTES // 2))
            file.seek(max(WHOLE_BYTES // 2, size - WHOLE_BYTES // 2))
            summary.update(file.read())
    except OSError:
        return None
    return f"{size}:{summary.hexdigest()[:16]}"


def sources(name: str, settings: dict[str, Any], strict: bool = False) -> list[str]:
    """The user's files that the settings name. With `strict`, an absent one is an error."""
    found: list[str] = []
    patterns = [("inputs", pattern) for pattern in settings["inputs"]]
    for key in ("workload", "mechanism", "jobs"):
        file = (settings[key] or "") if key == "jobs" else (settings[key] or "").rpartition(":")[0]
        if file.endswith(".py") or (key == "jobs" and file):
            patterns.append((key, file))
    for key, pattern in patterns:
        matches = [pattern] if Path(pattern).exists() else glob.glob(pattern, recursive=True)  # noqa: PTH207
        if strict and not matches:
            raise FigflowError(f"trials.{name}.{key}: no file matches '{pattern}'")
        for match in map(Path, matches):
            inside = match.rglob("*") if match.is_dir() else [match]
            found += [str(p) for p in inside if p.is_file() and "__pycache__" not in p.parts]
    scripts = map(Path, _SCRIPT.findall(settings["command"] or ""))
    return sorted({*found, *(str(script) for script in scripts if script.is_file())})


def changes(
    result: dict[str, Any],
    settings: dict[str, Any],
    named: list[str],
    current: Callable[[str], str | None] = digest,
) -> list[str]:
    """How a result's origin differs from today's, as phrases that follow "recorded"."""
    then, files = result["settings"], result["sources"]
    keys = [*BEARING, "timeout"] if result["status"] == "timeout" else BEARING
    found = [
        f"with {key}: {_shown(then.get(key))} (now {_shown(settings[key])})"
        for key in keys
        if then.get(key) != settings[key]
    ]
    for path in sorted({*files, *named}):
        if files.get(path) != current(path):
            found.append(f"with another version of {path}" if path in files else f"without {path}")
    if result["revision"] != REVISIONS[settings["kind"]]:
        found.append("by a version of figflow that measured differently")
    return found


def _shown(value: object) -> str:
    return "unset" if value is None or value == {} else str(value)
