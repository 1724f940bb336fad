"""Write `numbers` as LaTeX macros."""

from functools import cache

from figflow.errors import mistaking, say
from figflow.files import atomic
from figflow.publish.quotes import answers, latex, statistics, values
from figflow.spec.publishing import Number
from figflow.stages.task import Task
from figflow.tables.run import Run


def run(task: Task) -> None:
    folders, load = {folder.name: folder for folder in task.needs}, cache(statistics.load)
    found: dict[str, float | None] = {}
    lines = []
    for name, written in task.written.items():
        if "sql" in written:
            task.entry = ["numbers", name]
            with mistaking("sql"):
                value = answers.of_query(Run.open(written["folder"]), written["unit"])
        else:
            options = Number.model_validate(written)
            with values.blaming(f"numbers.{name}"):
                value = values.of_number(options, load(folders[options.figure], options.x))
        found[name], text = value, latex.number(values.shown(value, written["format"]))
        lines.append(f"\\newcommand{{\\{name}}}{{{text}}}\n")
    values.store(task.folder, found)
    atomic.write_text(task.outputs[0], latex.HEADER + "".join(lines))
    say(f"wrote {task.outputs[0]}")
