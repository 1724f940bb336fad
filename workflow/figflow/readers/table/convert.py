"""A source's batches as typed Arrow tables, in one pass or, if the first misreads any, in two."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping

from figflow.errors import FigflowError
from figflow.lazy import np, pa, pc
from figflow.readers.table.cells import Context
from figflow.readers.table.inference import Inference
from figflow.readers.table.naming import ColumnPlan, Role, assign_roles, match_roles, plan_columns
from figflow.readers.table.sources import RawTable
from figflow.spec.reading import Reading
from figflow.tables.columns import Column
from figflow.tables.headers import parse_header
from figflow.tables.sink import Sink

_OTHER_UNIT = re.compile(r"[(\[].+[)\]]$|/(s|sec)$")


def _simple(cells: pa.Array, plan: ColumnPlan) -> pa.Array:
    """One of Arrow's many types as text, int64, float64, a boolean or a time."""
    if pa.types.is_dictionary(cells.type):
        cells = cells.dictionary_decode()
    kind, types = cells.type, pa.types
    if kind == pa.string():
        return cells
    if types.is_date(kind):
        cells = cells.cast(pa.timestamp("s"))
    if types.is_timestamp(cells.type) and plan.need in ("any", "instant"):
        return cells.cast(pa.timestamp(cells.type.unit, "UTC" if cells.type.tz else None))
    if types.is_duration(kind):
        count = cells.cast(pa.int64()).cast(pa.string())
        return pc.binary_join_element_wise(count, kind.unit, " ")
    if types.is_boolean(kind) and plan.need == "any":
        return cells
    if plan.need not in ("text", "key"):
        if types.is_integer(kind) and (kind != pa.uint64() or (pc.max(cells).as_py() or 0) < 2**63):
            return cells.cast(pa.int64())
        if types.is_integer(kind) or types.is_floating(kind) or types.is_decimal(kind):
            return cells.cast(pa.float64(), safe=False)
    if types.is_large_string(kind) or types.is_string_view(kind):
        return cells.cast(pa.string())
    return pa.array([None if v is None else str(v) for v in cells.to_pylist()], pa.string())


def _names(columns: list[Inference], source: RawTable, out: Sink) -> list[str]:
    """Distinct names. A column that was asked for by name keeps it."""
    names: dict[int, str] = {}
    taken = set()
    for at, column in sorted(enumerate(columns), key=lambda item: not item[1].plan.chosen):
        name, count = column.name, 1
        while name in taken:
            count += 1
            name = f"{column.name}_{count}"
        if count > 1:
            out.note(
                f"{source.path}: '{column.name}' is taken, so '{column.plan.header}' is {name}."
            )
        names[at] = name
        taken.add(name)
    return [names[at] for at in range(len(columns))]


def _keep_header(plan: ColumnPlan, name: str, out: Sink) -> None:
    """Only the header can label an axis in a unit that figflow does not convert, such as GB/s."""
    written = plan.header.strip()
    if written not in (name, "") and not plan.chosen:  # `melt` turns it into a value
        out.facts.setdefault("headers", {})[name] = written
    if name == parse_header(written).name and not plan.unit and _OTHER_UNIT.search(written):
        out.columns[name] = Column(name, None, written)


def convert(
    source: RawTable,
    plans: list[ColumnPlan],
    options: Reading,
    out: Sink,
    *,
    emit: Callable[[pa.Table, np.ndarray], None],
    discard: Callable[[], None],
) -> None:
    """Call `emit` with each batch and its lines. `discard` must undo all of those calls."""
    context = Context(source, options, out)
    columns = [Inference(plan, context) for plan in plans]
    for last_pass in (False, True):
        sound, rows = True, 0
        for cells, lines in source.batches():
            values = [c.take(_simple(cells[c.plan.index], c.plan), lines) for c in columns]
            sound &= last_pass or not any(column.stale or column.doubtful for column in columns)
            rows += len(lines)
            if sound:
                # A spreadsheet's spare columns have neither a name nor a value.
                kept = [at for at, c in enumerate(columns) if c.plan.header or c.type is not None]
                names = _names([columns[at] for at in kept], source, out)
                emit(pa.table([values[at] for at in kept], names), lines)
                for at, name in zip(kept, names, strict=True):
                    _keep_header(columns[at].plan, name, out)
        if not rows:
            raise FigflowError(f"{source.path}: the table has no rows")
        for column in columns:
            column.settle()
        if last_pass or (sound and not any(column.stale for column in columns)):
            return
        discard()


def read_whole(
    source: RawTable, options: Reading, out: Sink, roles: Mapping[str, Role], required: str = ""
) -> tuple[pa.Table, np.ndarray]:
    """The table and its lines. `required` names roles, with spaces between."""
    plans = plan_columns(source, options)
    found = match_roles(plans, roles)
    if absent := [name for name in required.split() if name not in found]:
        raise FigflowError(
            f"{source.path}: has no column '{absent[0]}'. Its columns are "
            f"{', '.join(source.names)[:500]}; name one with `columns: {{{absent[0]}: ...}}`."
        )
    assign_roles(found, roles)
    batches: list[tuple[pa.Table, np.ndarray]] = []
    convert(source, plans, options, out, emit=lambda *b: batches.append(b), discard=batches.clear)
    table = pa.concat_tables(table for table, _ in batches)
    lines = np.concatenate([lines for _, lines in batches])
    for name in required.split():
        if table[name].null_count:
            line = lines[pc.index(table[name].is_null(), True).as_py()]
            raise FigflowError(f"{source.place(line)}: '{found[name].header}' has no value")
    return table, lines
