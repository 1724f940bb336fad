"""Put the sources of one run on one time axis."""

from __future__ import annotations

from figflow.stages.task import Task, say
from figflow.timeline.alignment import align


def run(task: Task) -> None:
    for note in align(task.settings, task.folder)["notes"]:
        say(f"note: {note}")
