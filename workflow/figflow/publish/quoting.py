"""The account of a number or a table that comes from a dataset, with no figure between."""

from figflow.plan.graph import Plan
from figflow.publish import measurements
from figflow.tables import result
from figflow.tables.account import Doubt
from figflow.tables.ledger import Ledger
from figflow.tables.result import Result, Sliced
from figflow.tables.run import Run


def panels(plan: Plan, key: str) -> list[Sliced]:
    """`key` is one of `plan.quoted`, whose job has run. A table has one for each of its values."""
    job = plan.quoted[key]
    if job.stage == "table":
        return result.load(job.folder)
    run = Run.open(f"{job.folder}/0")
    Ledger().close(read := Result(), [run], run.tables[0])
    read.account.table = ""  # the line for the query counts its rows
    return [Sliced("query", 0, {}, {}, [], read)]


def doubts(plan: Plan, key: str) -> list[Doubt]:
    own = dict.fromkeys(doubt for each in panels(plan, key) for doubt in each.result.doubts)
    return [*own, *measurements.of(plan).doubts(key)]
