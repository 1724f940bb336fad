"""Make a dataset from others, or change its runs: `sql`, `melt`, `derive` and `filter`."""

from __future__ import annotations

from figflow.errors import mistaking
from figflow.files import atomic
from figflow.spec.resolved import QuerySettings
from figflow.spec.shaping import Shaping
from figflow.stages.task import Task, say
from figflow.tables import melting, querying, shaping
from figflow.tables.drafts import Draft
from figflow.tables.run import Run


def run(task: Task) -> None:
    """Each run goes into a folder that has its number."""
    settings = task.settings(QuerySettings)
    task.entry, options = settings.entry, Shaping.model_validate(settings.shaping)
    read = {
        name.lower(): [Run.open(each.folder, each.labels) for each in folders]
        for name, folders in settings.runs.items()
    }
    known = {note for own in read.values() for each in own for note in each.index["notes"]}
    if settings.sql:
        with mistaking("sql", settings.sql):
            runs = [querying.query(".".join(settings.entry), settings.sql, read)]
    else:
        runs = [Draft(each) for own in read.values() for each in own]
    if options.melt:
        with mistaking("melt"):
            melting.melt(runs, options.melt)
    shaping.shape(runs, options)
    for number, draft in enumerate(runs):
        (folder := task.folder / str(number)).mkdir()
        atomic.write_json(folder / "run.json", draft.finished(folder).index)
        for note in (note for note in draft.index["notes"] if note not in known):
            say(f"note: {note}")
