"""Write `numbers` as LaTeX macros."""

from functools import cache

from figflow.files import atomic
from figflow.publish import latex, statistics, values
from figflow.spec.publishing import Number
from figflow.stages.task import Task, say


def run(task: Task) -> None:
    folders, load = {folder.name: folder for folder in task.needs}, cache(statistics.load)
    found: dict[str, float | None] = {}
    lines = []
    for name, written in task.written.items():
        options = Number.model_validate(written)
        with values.blaming(f"numbers.{name}"):
            entries = load(folders[options.figure], options.x)
            found[name] = value = values.of_number(options, entries)
        text = latex.number(values.shown(value, options.format))
        lines.append(f"\\newcommand{{\\{name}}}{{{text}}}\n")
    values.store(task.folder, found)
    atomic.write_text(task.outputs[0], latex.HEADER + "".join(lines))
    say(f"wrote {task.outputs[0]}")
