"""`{name}` in a trial's command.

A value never becomes part of the shell's source. It travels in an environment variable, and the
placeholder becomes a quoted reference to that, so it stays one word and is never evaluated.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Mapping

BUILT_IN = ("out", "python", "device", "seed", "rep", "input")

_NAME = r"[A-Za-z_][A-Za-z0-9_]*"
_BRACES = re.compile(rf"\$\{{{_NAME}\}}|\{{(\{{{_NAME}\}})\}}|\{{({_NAME})\}}")
_TOKEN = re.compile(
    rf"{_BRACES.pattern}|\\[\\\"'$]|[\"'\n()]|\$\(|(?<![^\s;])(?:#|PYTHONPATH=(?=\S))"
    r"|(?<!<)<<-?[ \t]*(?P<quoted>[\"'\\]?)(?P<end>[A-Za-z_][\w.-]*)(?P=quoted)?"
)


def names(command: str) -> list[str]:
    return [found[2] for found in _BRACES.finditer(command) if found[2]]


def check(command: str) -> None:
    """Raises ValueError for a placeholder that the shell would not fill."""
    fill(command, defaultdict(str))


def spelled(command: str, values: Mapping[str, object]) -> str:
    """With these values written in, for reading and never for running."""
    return _BRACES.sub(lambda m: _word(values[m[2]]) if m[2] in values else m[0], command)


def _word(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def fill(
    command: str, values: Mapping[str, object], recorder: object = None
) -> tuple[str, dict[str, str]]:
    """The script for `sh -c`, and the environment variables that it refers to.

    The folder `recorder` stays first on a PYTHONPATH that the command sets.
    """
    variables: dict[str, str] = {}

    def reference(found: re.Match[str]) -> str:
        if not found[2]:
            return found[1] or found[0]
        variables[f"FIGFLOW_VALUE_{found[2]}"] = _word(values[found[2]])
        return f"${{FIGFLOW_VALUE_{found[2]}}}"

    script, at, quotes = [], 0, [""]  # one for each $( that is open
    documents: list[re.Match[str]] = []  # those that begin after this line
    while found := _TOKEN.search(command, at):
        token, quote = found[0], quotes[-1]
        script += [command[at : found.start()], reference(found)]
        at = found.end()
        if found[2]:
            script[-1] = f'{quote}"{script[-1]}"{quote}'
        elif token in ("'", '"') and quote in ("", token):
            quotes[-1] = "" if quote else token
        elif quote == "'":
            quotes[-1] = "" if token == "\\'" else quote  # a backslash escapes nothing there
        elif token == "$(" or (token == "(" and not quote):
            quotes.append("")
        elif quote:
            continue
        elif token == ")":
            quotes = quotes[:-1] or [""]
        elif token == "PYTHONPATH=" and recorder:
            variables["FIGFLOW_RECORDER"] = str(recorder)
            script.append('"$FIGFLOW_RECORDER":')
        elif token == "#":
            script.append(command[at:].partition("\n")[0])
            at += len(script[-1])
        elif found["end"]:
            documents.append(found)
        while token == "\n" and documents:
            opening = documents.pop(0)
            if closing := re.compile(rf"(?m)^\t*{re.escape(opening['end'])}$\n?").search(
                command, at
            ):
                body, at = command[at : closing.end()], closing.end()
                if opening["quoted"] and (name := next(iter(names(body)), None)):
                    raise ValueError(
                        f"the shell fills in nothing after {opening[0]}, so {{{name}}} would not "
                        f"arrive. Write <<{opening['end']}, or {{{{{name}}}}} for the braces."
                    )
                script.append(_BRACES.sub(reference, body))
    return "".join(script) + command[at:], variables
