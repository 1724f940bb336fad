"""The path that `records` gives, as its steps."""

import re
from typing import Any, NamedTuple

_STEP = re.compile(r"(?:\\.|[^/])+", re.DOTALL)
_TOKEN = re.compile(r"\\(?P<escaped>.)|\{(?P<name>[^\W\d]\w*)\}|(?P<any>\*)|.", re.DOTALL)


class Step(NamedTuple):
    pattern: re.Pattern[str]  # for whole keys, with a group for each placeholder
    literal: str | None  # the key, if only one can match


def steps_of(records: str) -> list[Step]:
    steps: list[Step] = []
    names: list[str] = []
    for text in _STEP.findall(records):
        pattern, literal, wild = "", "", False
        for token in _TOKEN.finditer(text):
            if token["name"] in names:
                raise ValueError(f"{token[0]} appears twice")
            if token["name"] or token["any"]:
                names += filter(None, [token["name"]])
                pattern, wild = pattern + (".*" if token["any"] else f"(?P<{names[-1]}>.*)"), True
            else:
                literal += token["escaped"] or token[0]
                pattern += re.escape(token["escaped"] or token[0])
        steps.append(Step(re.compile(pattern, re.DOTALL), None if wild else literal))
    return steps


def escaped(key: str) -> str:
    """A key as a step must spell it."""
    return re.sub(r"[\\/*{]", r"\\\g<0>", key)


def checked(records: Any) -> Any:
    if isinstance(records, dict):
        raise ValueError('quote a path that starts with a placeholder, as in "{job}"')
    records = str(records) if type(records) is int else records
    if isinstance(records, str) and not steps_of(records):
        raise ValueError("give a path into the file, such as results/{job}")
    return records
