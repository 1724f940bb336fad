"""Choose a figure's rows and window, and compute the numbers that it plots."""

import json
from collections.abc import Iterator
from typing import Any

from figflow import kinds
from figflow.errors import FigflowError, listing
from figflow.files import atomic
from figflow.spec.resolved import SliceSettings
from figflow.stages.task import Task, say
from figflow.tables import result
from figflow.tables.result import Sliced
from figflow.tables.selection import NoData, Selection, select

MAX_FACETS = 64


def _provenance(data: Selection) -> list[dict[str, Any]]:
    found = [run.facts["provenance"] for run in data.runs if "provenance" in run.facts]
    return list({json.dumps(each): each for each in found}.values())


def _name(written: list[dict[str, Any]], number: int, facet: dict[str, Any]) -> str:
    """A facet's value; else the kind, numbered if the figure has it twice."""
    kind = written[number]["kind"]
    alike = [n for n, each in enumerate(written) if each["kind"] == kind]
    name = f"{kind}-{alike.index(number) + 1}" if len(alike) > 1 else kind
    return "/".join([name] * (len(written) > 1 or not facet) + [*map(str, facet.values())])


def _panels(settings: SliceSettings, number: int, figure: str) -> Iterator[Sliced]:
    """One for each facet."""
    kind = kinds.load(settings.panels[number]["kind"])
    options = kind.Options.model_validate(settings.panels[number])
    whole = select(options, settings.runs[number])
    facets: list[dict[str, Any]] = [{}]
    if options.facet:
        table = kind.table(whole, options)
        whole.check(table)
        column = whole.column(table, options.facet, "facet")
        facets = [{column: value} for value in whole.values(column, table)]
        if not 0 < len(facets) <= MAX_FACETS:
            raise FigflowError(
                f"facet: '{column}' has {len(facets)} values; it should have 1 to {MAX_FACETS}"
            )
    empty = 0
    for facet in facets:
        data = whole.narrowed(*next(iter(facet.items()))) if facet else whole
        try:
            found = kind.compute(data, options)
        except NoData:
            if (empty := empty + 1) == len(facets):
                raise
            say(f"note: figures.{figure}: {listing(facet.values())} has no data to draw")
            continue
        for note in found.notes:
            say(f"note: figures.{figure}: {note}")
        constant = {name: values[0] for name, values in data.where.items() if len(values) == 1}
        columns = (data.runs[0].labels if len(data.runs) == 1 else {}) | constant
        name = _name(settings.panels, number, facet)
        yield Sliced(name, number, facet, columns, _provenance(data), found)


def run(task: Task) -> None:
    settings = task.settings(SliceSettings)
    drawn = [number for number, written in enumerate(settings.panels) if "kind" in written]
    result.store([each for n in drawn for each in _panels(settings, n, task.name)], task.folder)
    atomic.write_json(task.folder / "selection.json", task.written)  # a script reads for itself
