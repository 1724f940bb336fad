"""Choose a figure's rows and window, and compute the numbers that it plots."""

from __future__ import annotations

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

from figflow import kinds
from figflow.errors import FigflowError, listing
from figflow.files import atomic
from figflow.kinds import Computed
from figflow.lazy import pd
from figflow.spec.figures import Selecting
from figflow.spec.resolved import RunFolder, SliceSettings
from figflow.stages.task import say
from figflow.tables.headers import parse_header
from figflow.tables.run import Run
from figflow.tables.selection import NoData, Selection

if TYPE_CHECKING:
    from figflow.stages.task import Task

MAX_FACETS = 64


def select(options: Selecting, runs: list[RunFolder]) -> Selection:
    opened = [Run.open(run.folder, run.labels) for run in runs]
    # `where` may spell a column as its file does, as long as that changes no unit.
    known = {name for run in opened for table in run.tables for name in run.own_columns(table)}
    exact = known | {name for run in opened for name in run.labels}
    where = {}
    for name, values in options.where.items():
        own = parse_header(name).name
        where[own if own in known and name not in exact else name] = values
    return Selection(opened, where, options.window, options.zero)


def _provenance(data: Selection) -> list[dict[str, Any]]:
    found = [run.facts["provenance"] for run in data.runs if "provenance" in run.facts]
    return list({json.dumps(each): each for each in found}.values())


def _headers(data: Selection) -> dict[str, str]:
    """Columns' headers, where they say more than the names."""
    return {name: run.column(name).label for run in data.runs for name in run.index["columns"]}


def _name(written: list[dict[str, Any]], number: int, facet: dict[str, Any]) -> str:
    """A facet's value; else the kind, numbered if the figure has it twice."""
    kind = written[number]["kind"]
    alike = [n for n, each in enumerate(written) if each["kind"] == kind]
    name = f"{kind}-{alike.index(number) + 1}" if len(alike) > 1 else kind
    return "/".join([name] * (len(written) > 1 or not facet) + [*map(str, facet.values())])


def run(task: Task) -> None:
    panels: list[dict[str, Any]] = []
    settings = task.settings(SliceSettings)
    for number, (written, runs) in enumerate(zip(settings.panels, settings.runs, strict=True)):
        if "kind" not in written:
            continue  # a script's dataset is read by the script itself
        kind = kinds.load(written["kind"])
        options = kind.Options.model_validate(written)
        whole = select(options, runs)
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
                computed = kind.compute(data, options)
            except NoData:
                if (empty := empty + 1) == len(facets):
                    raise
                say(f"note: figures.{task.name}: {listing(facet.values())} has no data to draw")
                continue
            computed.extra["headers"] = _headers(data)
            for note in computed.notes:
                say(f"note: figures.{task.name}: {note}")
            computed.frame.to_parquet(task.folder / f"{len(panels)}.parquet", index=False)
            constant = {name: values[0] for name, values in data.where.items() if len(values) == 1}
            labels = data.runs[0].labels if len(data.runs) == 1 else {}
            panels.append(
                {
                    "name": _name(settings.panels, number, facet),
                    "options": number,
                    "facet": facet,
                    "columns": labels | constant,
                    "provenance": _provenance(data),
                    "computed": {k: v for k, v in vars(computed).items() if k != "frame"},
                }
            )
    atomic.write_json(task.folder / "panels.json", {"panels": panels, "settings": task.written})


def load(folder: Path) -> list[dict[str, Any]]:
    """The panels that a slice job stored, each with its `computed`."""
    panels: list[dict[str, Any]] = json.loads((folder / "panels.json").read_bytes())["panels"]
    for number, panel in enumerate(panels):
        panel["computed"] = Computed(
            pd.read_parquet(folder / f"{number}.parquet"), **panel["computed"]
        )
    return panels
