"""JSON files that users keep, and that say which format and version they are in."""

import json
from pathlib import Path
from typing import Any

from figflow.errors import FigflowError


def read(path: Path, form: str, version: int, remedy: str) -> dict[str, Any]:
    """Of this version or an earlier one. `remedy` says what to do about a damaged file."""
    try:
        found = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or f"not JSON ({error})"
        raise FigflowError(f"{path}: {reason}. {remedy}") from None
    if not isinstance(found, dict) or found.get("format") != form:
        raise FigflowError(f"{path}: not a {form} file. Move it away.")
    if found.get("version") not in range(1, version + 1):
        raise FigflowError(
            f"{path}: has format version {found.get('version')}, and this figflow reads "
            f"version {version}. Upgrade figflow."
        )
    return found
