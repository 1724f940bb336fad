"""A trial's points: one for each combination of its grid's values."""

import hashlib
import itertools
import json
import math
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from figstyle import units

MAX_POINTS = 10_000


class GridPoint(NamedTuple):
    id: str
    """The name of its folder. It depends on the kind, the device and the values alone."""
    values: dict[str, Any]
    baseline: str | None = None
    """For a budget given as a ratio, the point whose peak it is a ratio of."""


def entries(settings: dict[str, Any]) -> list[dict[str, list[Any]]]:
    """The grid's entries with the defaults filled in."""
    return [
        entry | {key: values for key, values in settings["defaults"].items() if key not in entry}
        for entry in settings["grid"] or [{}]
    ]


def size(settings: dict[str, Any]) -> int:
    """How many points there are at most, without listing them."""
    total = 0
    for entry in entries(settings):
        budgets = _take_budgets(entry) if settings["kind"] == "budget" else []
        total += math.prod(map(len, entry.values())) * (1 + len(budgets))
    return total


def points(settings: dict[str, Any]) -> list[GridPoint]:
    """In the order written, each baseline before its budgets, and no point twice."""
    found: dict[str, GridPoint] = {}
    for point in _points(settings):
        found.setdefault(point.id, point)
    return list(found.values())


def describe(values: dict[str, Any]) -> str:
    """A point in a message: `model=resnet50 ratio=0.5`."""
    return " ".join(f"{key}={value}" for key, value in values.items()) or "the only point"


def _points(settings: dict[str, Any]) -> Iterator[GridPoint]:
    for entry in entries(settings):
        budgets = _take_budgets(entry) if settings["kind"] == "budget" else None
        for combination in itertools.product(*entry.values()):
            values = dict(zip(entry, combination, strict=True))
            if budgets is None:
                yield _point(settings, values)
                continue
            yield (baseline := _point(settings, values | {"kind": "baseline"}))
            for budget in budgets:
                point = _point(settings, values | budget)
                yield point._replace(baseline=baseline.id) if "ratio" in budget else point


def _take_budgets(entry: dict[str, list[Any]]) -> list[dict[str, Any]]:
    """Ratios and fixed budgets add points to a baseline; they do not multiply each other."""
    sizes = map(units.byte_count, entry.pop("budget", []))
    return [{"kind": "ratio", "ratio": ratio} for ratio in entry.pop("ratio", [])] + [
        {"kind": "fixed", "budget_bytes": size} for size in sizes
    ]


def _point(settings: dict[str, Any], values: dict[str, Any]) -> GridPoint:
    # Writing the keys in another order, or 1.0 for 1, must not make a new point.
    plain = {
        key: int(value) if isinstance(value, float) and value.is_integer() else value
        for key, value in sorted(values.items(), key=lambda item: (item[0] != "model", item[0]))
    }
    identity = json.dumps([settings["kind"], settings["device"], plain])
    words = re.sub(r"[^A-Za-z0-9.]+", "_", "_".join(map(str, plain.values())))[:60].strip("._")
    return GridPoint(
        f"{words or 'point'}-{hashlib.sha256(identity.encode()).hexdigest()[:10]}", values
    )
