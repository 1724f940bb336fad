"""Choose a figure's rows and window, and compute the numbers that it plots."""

import json
from typing import Any

from figflow import kinds
from figflow.errors import FigflowError, listing, say
from figflow.files import atomic
from figflow.spec.resolved import SliceSettings
from figflow.stages import marks
from figflow.stages.task import Task
from figflow.tables import result
from figflow.tables.ledger import Ledger, reading_notes
from figflow.tables.result import Sliced
from figflow.tables.run import Run
from figflow.tables.selection import NoData, Selection, select

MAX_FACETS = 64


def _provenance(data: Selection) -> list[dict[str, Any]]:
    found = [each for run in data.runs for each in run.provenances]
    return list({json.dumps(each): each for each in found}.values())


def _name(written: list[dict[str, Any]], number: int, facet: dict[str, Any]) -> str:
    """A facet's value; else the kind, numbered if the figure has it twice."""
    hosts = [n for n, each in enumerate(written) if "axis" not in each]
    host = max(n for n in hosts if n <= number)
    kind = written[host]["kind"]
    alike = [n for n in hosts if written[n]["kind"] == kind]
    name = f"{kind}-{alike.index(host) + 1}" if len(alike) > 1 else kind
    layer = [f"overlay-{number - host}".removesuffix("-1")] * (number > host)
    named = len(hosts) > 1 or not (facet or layer)
    return "/".join([name] * named + [*map(str, facet.values()), *layer])


def panels(
    settings: SliceSettings, number: int, *, tracing: bool = False
) -> list[tuple[Sliced, Ledger]]:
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
    empty: list[Any] = []
    made = []
    for facet in facets:
        data = whole.narrowed(*next(iter(facet.items()))) if facet else whole
        data.ledger = ledger = Ledger(behind=[] if tracing else None)
        try:
            found = kind.compute(data, options)
        except NoData:
            if len(empty := [*empty, *facet.values()]) >= len(facets) or not facet:
                raise
            continue
        ledger.columns |= {*data.where} if ledger.columns else set()
        ledger.close(found, data.runs, kind.table(data, options))
        if any("axis" in each for each in settings.panels[number : number + 2]):
            marks.name_lone(found, ledger)
        marked = marks.find(found, data, kind.table(data, options), options)
        constant = {name: values[0] for name, values in data.where.items() if len(values) == 1}
        columns = (data.runs[0].labels if len(data.runs) == 1 else {}) | constant
        name = _name(settings.panels, number, facet)
        made.append(
            (Sliced(name, number, facet, columns, _provenance(data), found, marked), ledger)
        )
    made[0][0].result.notes += [f"{listing(empty)} has no data to draw"] * bool(empty)
    return made


def run(task: Task) -> None:
    settings = task.settings(SliceSettings)
    drawn = [number for number, written in enumerate(settings.panels) if "kind" in written]
    made = [panel for number in drawn for panel, _ in panels(settings, number)]
    folders = dict.fromkeys(run.folder for runs in settings.runs for run in runs)
    for note in reading_notes(map(Run.open, folders)):
        say(f"note: {note}")
    for note in dict.fromkeys(note for panel in made for note in panel.result.notes):
        say(f"note: figures.{task.name}: {note}")
    for doubt in dict.fromkeys(doubt for panel in made for doubt in panel.result.doubts):
        say(f"warning: figures.{task.name}: {doubt}")
    result.store(made, task.folder)
    atomic.write_json(task.folder / "selection.json", task.written)  # a script reads for itself
