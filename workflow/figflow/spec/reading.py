"""How a file is read. A change to one of these keys parses the file again."""

from __future__ import annotations

from figflow.spec.base import Settings


class Reading(Settings):
    format: str | None = None
    """The file's format, when it cannot be detected."""
