"""Write an entry of `tables` as LaTeX."""

from functools import cache, partial

import msgspec

from figflow.errors import say
from figflow.files import atomic
from figflow.publish.quotes import grids, latex, pivots, statistics, tables, values
from figflow.spec.publishing import DatasetTable, Table
from figflow.spec.resolved import RunFolder
from figflow.stages.task import Task
from figflow.tables import result
from figflow.tables.result import Sliced
from figflow.tables.selection import select


def _of_dataset(task: Task) -> grids.Grid:
    written = dict(task.written)
    runs = msgspec.convert(written.pop("runs"), list[RunFolder])
    options = DatasetTable.model_validate(written)
    data = select(options, runs)
    with values.blaming(f"tables.{task.name}"):
        grid, measured = pivots.grid(options, data, task.lookup)
    result.store(
        [Sliced(each.heading, 0, {}, {}, [], each.result) for each in measured], task.folder
    )
    for doubt in dict.fromkeys(doubt for each in measured for doubt in each.result.doubts):
        say(f"warning: tables.{task.name}: {doubt}")
    return grid


def _of_figure(task: Task) -> grids.Grid:
    load = cache(partial(statistics.load, task.needs[0]))
    with values.blaming(f"tables.{task.name}"):
        return tables.grid(Table.model_validate(task.written), load, task.lookup)


def run(task: Task) -> None:
    grid = _of_figure(task) if "figure" in task.written else _of_dataset(task)
    values.store(task.folder, grid.stored)
    atomic.write_json(task.folder / grids.PLAIN, grids.plain(grid))
    atomic.write_text(task.outputs[0], text := grids.tabular(grid))
    for doubt in latex.doubts(text):
        say(f"warning: tables.{task.name}: {doubt}")
    say(f"wrote {task.outputs[0]}")
