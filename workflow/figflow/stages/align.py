"""Put the sources of one run on one time axis."""

from figflow.clocks.alignment import align, describe_clocks
from figflow.spec.resolved import AlignSettings
from figflow.stages.task import Task, say


def run(task: Task) -> None:
    index = align(task.settings(AlignSettings), task.folder)
    for line in describe_clocks(index["clocks"]):
        say(f"aligned {index['name']}: {line}")
