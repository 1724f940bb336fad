"""`{name}` in a trial's command.

A value never becomes part of the shell's source. It travels in an environment variable, and the
placeholder becomes a quoted reference to that, so it stays one word and is never evaluated.
"""

from __future__ import annotations

import re
from collections.abc import Mapping

BUILT_IN = ("out", "python", "device", "seed", "rep", "input")

_NAME = r"[A-Za-z_][A-Za-z0-9_]*"
_TOKEN = re.compile(rf"\$\{{{_NAME}\}}|\{{(\{{{_NAME}\}})\}}|\{{({_NAME})\}}|\\[\\\"'$]|[\"']")


def names(command: str) -> list[str]:
    return [found[2] for found in _TOKEN.finditer(command) if found[2]]


def fill(command: str, values: Mapping[str, object]) -> tuple[str, dict[str, str]]:
    """The script for `sh -c`, and the environment variables that it refers to."""
    quote = ""
    variables: dict[str, str] = {}

    def replace(found: re.Match[str]) -> str:
        nonlocal quote
        if found[2]:
            value, variable = values[found[2]], f"FIGFLOW_VALUE_{found[2]}"
            variables[variable] = str(value).lower() if isinstance(value, bool) else str(value)
            return f'{quote}"${{{variable}}}"{quote}'
        if found[0] in ("'", '"') and quote in ("", found[0]):
            quote = "" if quote else found[0]
        elif found[0] == "\\'" and quote == "'":  # a backslash escapes nothing there
            quote = ""
        return found[1] or found[0]

    return _TOKEN.sub(replace, command), variables
