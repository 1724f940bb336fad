"""Whether the files that a user's code read, listed or asked about are still as it found them."""

import os
import stat
from typing import Any

from figflow.plan.digests import BUILD, Digests

# What figflow keeps in build/. Other things there, such as a compiled benchmark's, are the user's.
CACHES = (
    *("ingest", "model", "align", "query", "slice", "draw", "numbers", "table", "shared"),
    *("gather", "ready", "check", "gallery", "paper", "artifact", "latex", "trials", "output"),
    *("stamps", "stale", "logs", "slide", "arxiv", "digests.json", "made.json"),
)


def listed(folder: str) -> list[str]:
    """A folder's entries as a script sees them, less those that a build itself leaves."""
    try:
        names = [entry.name for entry in os.scandir(folder)]
    except OSError:
        return []
    own = (BUILD, "__pycache__", *(CACHES if os.path.relpath(folder) == BUILD else ()))
    return sorted(name for name in names if name[0] != "." and name not in own)


def probed(path: str) -> dict[str, Any]:
    """What can be learnt of a path without opening it."""
    try:
        link = os.readlink(path) if os.path.islink(path) else None  # noqa: PTH114, PTH115
        found = os.stat(path)  # noqa: PTH116
    except OSError:
        return {}
    kind = stat.S_IFMT(found.st_mode)
    return {"link": link, "kind": kind, "size": found.st_size, "time": found.st_mtime_ns}


def changes(seen: dict[str, Any], digests: Digests) -> list[str]:
    """`seen` is a receipt, or has the same `read`, `listed` and `probed`."""
    changed = [path for path, digest in seen["read"].items() if digests.file(path) != digest]
    changed += [p for p, was in seen.get("probed", {}).items() if was.items() - probed(p).items()]
    return [f"{path} changed" for path in changed] + [
        f"files were added to or removed from {path}"
        for path, names in seen["listed"].items()
        if listed(path) != names
    ]
