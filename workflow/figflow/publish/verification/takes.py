"""A freshly measured take of a trial, against the one that was shipped."""

import math
import statistics
from collections import defaultdict
from typing import Any, NamedTuple

from figflow.publish.verification import differences
from figflow.publish.verification.differences import Difference
from figflow.trials import grid, store

# These number the rows; they are not measured.
_COUNTERS = ("rep", "input")


class Compared(NamedTuple):
    difference: Difference | None
    """The largest, of a status or of a column's median."""
    shared: int
    """How many of the shipped points the latest take has measured too."""
    points: int
    measures: int


def compare(name: str, settings: dict[str, Any], shipped: int) -> Compared:
    old, new = (
        {point.id: place for point, place in store.counted(name, settings, take) if place}
        for take in (shipped, None)
    )
    points = [point for point in grid.points(settings) if point.id in old]
    # A take refers to the points that it did not measure.
    both = [point for point in points if new.get(point.id, old[point.id]) != old[point.id]]
    found, measures = [], 0
    for point in both:
        before, after = store.load(old[point.id]), store.load(new[point.id])
        where = grid.describe(point.values)
        if before["status"] != after["status"]:
            found.append(
                differences.between(before["status"], after["status"], f"status of {where}")
            )
        elif before["status"] == "ok":
            medians = _medians(before, where)
            measures += len(medians)
            found.append(differences.of_values(medians, _medians(after, where)))
    return Compared(differences.largest(found), len(both), len(points), measures)


def _medians(result: dict[str, Any], where: str) -> dict[str, float]:
    columns = defaultdict(list)
    for row in result["rows"]:
        for column, value in row.items():
            if type(value) in (int, float) and math.isfinite(value) and column not in _COUNTERS:
                columns[column].append(value)
    return {f"median {name} of {where}": statistics.median(v) for name, v in columns.items()}
