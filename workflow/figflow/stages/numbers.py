"""Write `numbers` as LaTeX macros."""

from __future__ import annotations

from figflow import atomic
from figflow.publish import latex, statistics, values
from figflow.stages.task import Task, say


def run(task: Task) -> None:
    entries = {folder.name: statistics.load(folder) for folder in task.needs}
    found: dict[str, float | None] = {}
    lines = []
    for name, options in task.settings["numbers"].items():
        with values.blaming(f"numbers.{name}"):
            found[name] = value = values.of_number(options, entries[options["figure"]])
        text = latex.number(values.shown(value, options["format"]))
        lines.append(f"\\newcommand{{\\{name}}}{{{text}}}\n")
    values.store(task.folder, found)
    atomic.write_text(task.outputs[0], latex.HEADER + "".join(lines))
    say(f"wrote {task.outputs[0]}")
