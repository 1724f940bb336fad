"""Write an entry of `tables` as LaTeX."""

from functools import cache, partial

from figflow.files import atomic
from figflow.publish import statistics, tables, values
from figflow.spec.publishing import Table
from figflow.stages.task import Task, say


def run(task: Task) -> None:
    table = Table.model_validate(task.written)
    load = cache(partial(statistics.load, task.needs[0]))
    with values.blaming(f"tables.{task.name}"):
        cells = tables.cells(table, load)
    labels = {row: tables.label(row, load(None), task.lookup) for row in cells}
    flat = {f"{row}, {head}": value for row, own in cells.items() for head, value in own.items()}
    values.store(task.folder, flat)
    atomic.write_text(task.outputs[0], tables.tabular(table, cells, labels))
    say(f"wrote {task.outputs[0]}")
