"""What could make a built figure's numbers, or those quoted from it, wrong or misleading."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

from figflow.errors import listing
from figflow.plan.graph import Plan
from figflow.publish.quotes import statistics
from figflow.publish.review import measurements, origins
from figflow.spec.publishing import Number, Table, Value
from figflow.tables import result
from figflow.tables.account import Doubt
from figflow.tables.ledger import Ledger
from figflow.tables.result import Result, Sliced
from figflow.tables.run import Run

_CDF_POINTS = 10  # fewer may well be scores that rise to 100%


def panels(plan: Plan, key: str) -> list[Sliced]:
    """With their accounts, of a figure or of one of `plan.quoted`. A table has one for each value.

    Of a script or a query, only what the readers did is known.
    """
    job, read = plan.quoted.get(key) or plan.computing(key), Result()
    if job.stage == "draw":
        Ledger().close(read, [run for _, run in origins.runs(plan, key)], "")
        return [Sliced("script", 0, {}, {}, [], read)]
    if job.stage == "query":
        run = Run.open(f"{job.folder}/0")
        Ledger().close(read, [run], run.tables[0])
        read.account.table = ""  # the line for the query counts its rows
        return [Sliced("query", 0, {}, {}, [], read)]
    return result.load(job.folder)


def of_quoted(plan: Plan, key: str) -> list[Doubt]:
    own = dict.fromkeys(doubt for each in panels(plan, key) for doubt in each.result.doubts)
    return [*own, *measurements.of(plan).doubts(key)]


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
    for name in filter(None, pair or [getattr(value, "series", None)]):
        yield from _shared_label(plan, figure, key, name)
    if value.x is None and re.fullmatch(r"mean|median|p\d+", value.stat):
        yield from _ready_cdf(plan.computing(figure).folder, key, value)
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


def _ready_cdf(folder: str, key: str, value: Value) -> Iterator[Doubt]:
    """A curve's statistics are of its `y`, which for a CDF says nothing of the distribution."""
    entries = statistics.load(folder)
    if named := getattr(value, "series", None):
        entries = statistics.called(entries, named)
    for number, panel in enumerate(result.load(folder)):
        own = panel.result
        quoted = (entry.series for entry in entries if entry.panel in ("", panel.name))
        spanning = [name for name in quoted if _spans_shares(own.stats[name])]
        if own.pointed and spanning and value.panel in (None, panel.name):
            frame = result.frame(folder, number)
            curves = (frame.loc[frame["series"] == name, "y"].dropna() for name in spanning)
            if any(y.is_monotonic_increasing or y.is_monotonic_decreasing for y in curves):
                half = 50 if own.stats[spanning[0]]["max"] > 2 else 0.5
                yield Doubt(
                    "ready-cdf",
                    f"its curve looks like a CDF, and this is the {value.stat} of the shares on "
                    "its y axis",
                    f"For the median, write `marks: [{{x: first, at_least: {half}}}]`, with "
                    "`at_most` if the line falls, and quote `stat: first_x`.",
                    key,
                )
                return


def _spans_shares(stats: dict[str, float]) -> bool:
    if stats.get("count", 0) < _CDF_POINTS or not {"min", "max"} <= stats.keys():
        return False
    return any(
        0 <= stats["min"] / whole <= 0.1 and 0.98 <= stats["max"] / whole <= 1.001
        for whole in (1, 100)
    )


def _shared_label(plan: Plan, figure: str, key: str, name: str) -> Iterator[Doubt]:
    labels = {each: own.get("label", each) for each, own in plan.settings.series.items()}
    alike = {each for each in labels if labels[each] == labels.get(name, name)} - {name}
    entries = statistics.load(plan.computing(figure).folder) if alike else []
    panels = {entry.panel for entry in entries if entry.series == name}
    if drawn := sorted(alike & {entry.series for entry in entries if entry.panel in panels}):
        yield Doubt(
            "shared-label",
            f"it leaves out {listing(drawn)}, which the figure shows under the label of '{name}'",
            "Make them one series, with `derive` and `by`; or give each a label of its own.",
            key,
        )
