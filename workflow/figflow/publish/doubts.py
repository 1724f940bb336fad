"""What could make a built figure's numbers, or those quoted from it, wrong or misleading."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from figflow.plan.graph import Plan
from figflow.publish import measurements, origins, statistics
from figflow.spec.publishing import Number, Table, Value
from figflow.tables import result
from figflow.tables.account import Doubt
from figflow.tables.ledger import Ledger
from figflow.tables.result import Result, Sliced


def panels(plan: Plan, figure: str) -> list[Sliced]:
    """With their accounts. Of a script, only what the readers did is known."""
    if not plan.settings.figures[figure].draw.script:
        return result.load(plan.jobs["slice", figure].folder)
    Ledger().close(read := Result(), [run for _, run in origins.runs(plan, figure)], "")
    return [Sliced("script", 0, {}, {}, [], read)]


def of_figure(plan: Plan, figure: str) -> list[Doubt]:
    """A doubt that only some panels have names them."""
    every, places = panels(plan, figure), dict[Doubt, list[str]]()
    for panel in every:
        for doubt in panel.result.doubts:
            places.setdefault(doubt, []).append(panel.name)
    found = [
        doubt if doubt.where or len(names) == len(every) else replace(doubt, where=", ".join(names))
        for doubt, names in places.items()
    ]
    quoted = (
        doubt
        for key, value in _quoted(plan, figure)
        for doubt in of_value(plan, figure, key, value)
    )
    return [*found, *quoted, *measurements.of(plan).doubts(figure)]


def _quoted(plan: Plan, figure: str) -> Iterator[tuple[str, Value]]:
    for name, number in plan.settings.numbers.items():
        if number.figure == figure:
            yield f"numbers.{name}", Number.model_validate(number.options)
    for name, table in plan.settings.tables.items():
        columns = Table.model_validate(table.options).columns if table.figure == figure else {}
        yield from ((f"tables.{name}.columns.{head}", each) for head, each in columns.items())


def of_value(plan: Plan, figure: str, key: str, value: Value) -> Iterator[Doubt]:
    pair = value.ratio or value.reduction
    if pair and value.stat == "mean" and value.x is None:
        entries = statistics.load(plan.computing(figure).folder)
        entries = [entry for entry in entries if value.panel in (None, entry.panel)]
        if any(
            len(entry.places) > 1 for name in pair for entry in statistics.called(entries, name)
        ):
            yield Doubt(
                "ratio-of-means",
                "it is a ratio of means over several points, so the largest of them decides it",
                "Write `stat: geomean` for the geomean of the points' ratios, or `stat: sum` to "
                "compare totals.",
                key,
            )
