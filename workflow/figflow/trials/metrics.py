"""The rows that a command reports in metrics.json or metrics.csv. No shape is a failure."""

import csv
import io
import json
import math
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from figflow.errors import FigflowError, listing
from figflow.files.streams import read_text

_DEPTH = 20


class Reported(NamedTuple):
    rows: list[dict[str, Any]]
    """At least one, which may be empty."""
    doubts: list[dict[str, str]]
    """What is in the files and not in the rows."""


def read(folder: Path, trial: str) -> Reported:
    rows, doubts, used = list[dict[str, Any]](), [], ""

    def omit(path: Path, problem: str, more: str = "") -> None:
        remedy = (
            f"It is kept: read it with a dataset `{{trial: {trial}, file: {path.name}{more}}}`."
        )
        doubts.append({"check": "skipped-rows", "problem": problem, "remedy": remedy})

    for path in filter(Path.exists, (folder / "metrics.json", folder / "metrics.csv")):
        if rows:
            omit(path, f"{path.name} is not in the trial's table, which has {used}")
            continue
        try:
            text = read_text(path).removeprefix("\ufeff")
            rows = list(map(_flat, _json(text) if path.suffix == ".json" else _csv(text)))
        except (ValueError, RecursionError, csv.Error, FigflowError) as error:
            reason = str(error).removeprefix(f"{path}: ")
            omit(path, f"{path.name} cannot be read ({reason}), and is not in the trial's table")
        used = path.name
        lists = dict.fromkeys(k for row in rows for k, v in row.items() if isinstance(v, list))
        if lists:
            problem = f"the lists of {used} are not in the trial's table: {listing(lists, 5)}"
            omit(path, problem, ", records: KEY")
            rows = [{k: v for k, v in row.items() if not isinstance(v, list)} for row in rows]
    return Reported(rows or [{}], doubts)


def _json(text: str) -> list[Any]:
    try:
        found = json.loads(text)
    except ValueError as error:
        with suppress(ValueError):  # one object on each line
            return [json.loads(line) for line in text.splitlines() if line.strip()]
        raise error from None
    return found if isinstance(found, list) else [found]


def _csv(text: str) -> list[dict[str, Any]]:
    names, *rows = [*filter(None, csv.reader(io.StringIO(text), skipinitialspace=True))] or [[]]
    width = max(map(len, rows), default=0)
    names = [
        name or f"column{at + 1}" for at, name in enumerate(names + [""] * (width - len(names)))
    ]
    return [_distinct(zip(names, map(_cell, row), strict=False)) for row in rows]


def _cell(text: str) -> Any:
    """Python alone would read the layout `4_8` as 48, and the commit `123e456` as infinity."""
    for kind in () if "_" in text else (int, float):
        with suppress(ValueError):
            if abs(number := kind(text)) != math.inf or "inf" in text.lower():
                return number
    return text or None


def _flat(row: Any) -> dict[str, Any]:
    """`{"eval": {"loss": 1}}` gives `eval_loss`, and a bare number `value`."""
    return _distinct(_leaves(row, []))


def _leaves(value: Any, keys: list[str]) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict) and len(keys) < _DEPTH:
        # Plain values first, so that they keep their names.
        for key, inner in sorted(value.items(), key=lambda item: isinstance(item[1], dict)):
            yield from _leaves(inner, [*keys, key])
    elif isinstance(value, dict | list):
        yield "_".join(keys) or "value", []
    else:
        finite = not isinstance(value, float) or math.isfinite(value)
        yield "_".join(keys) or "value", value if finite else None


def _distinct(cells: Iterator[tuple[str, Any]]) -> dict[str, Any]:
    row: dict[str, Any] = {}
    for name, value in cells:
        free, number = name, 1
        while free in row:
            free = f"{name}_{(number := number + 1)}"
        row[free] = value
    return row
