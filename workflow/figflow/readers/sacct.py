"""Slurm's accounting records, as `sacct` prints them: with pipes, tabs or fixed widths."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from figflow.errors import FigflowError
from figflow.lazy import pa, pc
from figflow.readers import NO, SURE
from figflow.readers.table.delimited import Batch
from figflow.readers.table.layout import sample
from figflow.readers.table.naming import Role, assign_roles, match_roles, plan_columns
from figflow.readers.table.numerals import flags
from figflow.readers.table.roles import JOB_TIMES, add_planned
from figflow.readers.table.sources import open_table

if TYPE_CHECKING:
    from figflow.spec.reading import Reading
    from figflow.tables.sink import Sink

FORMAT = "sacct"

_ROLES = {
    "job": Role("key", "jobid job_id jobidraw"),
    "queued": Role("instant", "submit"),
    "started": Role("instant", "start"),
    "finished": Role("instant", "end"),
    "duration_s": Role("number", "elapsed elapsedraw", "s"),
    "state": Role("text"),
}
_FIELDS = {"jobname", "state", "elapsed", "elapsedraw", "partition", "submit", "exitcode"}

# Other tables of jobs have a JobID and a State too, but sacct never writes these.
_OTHER_TIMES = re.compile(
    r"(?i)(^|[\n,;|\t\"]) *((submit|start|end|finish|arrival)[ _]?time|duration|jct)\b"
)


def detect(path: Path, head: str) -> int:
    rows = [set(re.split(r'[\s,;|"]+', line[:4096].lower())) for line in sample(head)[:20]]
    found = any(row & {"jobid", "jobidraw"} and row & _FIELDS for row in rows)
    found = found and not _OTHER_TIMES.search("\n".join(sample(head)[:20]))
    # With a spelling of its own in the header, its steps give it away.
    found = found or bool(re.search(r"(?m)^\W*\d[\d_]*\.(batch|extern)\b", head))
    return SURE if found and not head.lstrip().startswith(("{", "[")) else NO


def read(path: Path, options: Reading, out: Sink) -> None:
    source = open_table(path, options, out)
    plans = plan_columns(source, options)
    found = match_roles(plans, _ROLES)
    if "job" not in found or not found.keys() & {*JOB_TIMES, "duration_s"}:
        raise FigflowError(
            f"{path}: lacks the job's number or its times. "
            "Run sacct --parsable2 --format=JobID,JobName,State,Submit,Start,End,Elapsed."
        )
    assign_roles(found, _ROLES)

    def jobs_only() -> Iterator[Batch]:
        steps = rows = 0
        for batch in source.batches():
            ids = batch.columns[found["job"].index].cast(pa.string())
            is_step = flags(pc.match_substring(ids, "."))
            steps, rows = steps + int(is_step.sum()), rows + len(is_step)
            batch = batch.where(~is_step)
            for name, pattern, new in [
                ("state", r"( by\b.*)?\+?$", ""),  # CANCELLED by 5, or CANCELLED+ when cut to fit
                ("duration_s", r"^(\d+:\d\d(\.\d+)?)$", r"0:\1"),  # minutes and seconds
            ]:
                if name in found and batch.columns[at := found[name].index].type == pa.string():
                    cells = batch.columns[at]
                    batch.columns[at] = pc.replace_substring_regex(
                        cells, pattern, new, max_replacements=1
                    )
            if len(batch.lines):
                yield batch
        if steps:
            out.note(f"{path}: {steps:,} of {rows:,} rows are job steps, and were left out.")

    add_planned("jobs", replace(source, batches=jobs_only), plans, options, out)
