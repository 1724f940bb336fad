"""Any text log, read by regular expressions with named groups."""

from __future__ import annotations

import re
from pathlib import Path

from figflow.errors import FigflowError, place
from figflow.files.tidying import tidy
from figflow.lazy import np, pa
from figflow.readers import NO
from figflow.readers.table.lines import numbered, tidy_blocks
from figflow.readers.table.naming import plan_columns
from figflow.readers.table.roles import add_planned, assign_time
from figflow.readers.table.sources import from_table
from figflow.spec.reading import Reading
from figflow.tables.sink import Sink

FORMAT = "pattern"


def detect(path: Path, head: str) -> int:
    return NO


def read(path: Path, options: Reading, out: Sink) -> None:
    source = from_table(path, *_matches(path, options.pattern or [], out))
    plans = plan_columns(source, options)
    for plan in plans:
        if not plan.chosen:  # a group's name is the user's choice too
            plan.name, plan.chosen = plan.header, True
    assign_time(plans)
    add_planned("rows", source, plans, options, out, ordered=True)


def _matches(path: Path, texts: list[str], out: Sink) -> tuple[pa.Table, np.ndarray]:
    """The groups of the first pattern that is found in each line, and those lines' numbers."""
    patterns = [re.compile(tidy(text)) for text in texts]
    schema = pa.schema({name: pa.string() for pattern in patterns for name in pattern.groupindex})
    tables, lines, example = [], [], None
    for block in tidy_blocks(path, out):
        records, numbers = [], []
        for number, text in numbered(block):
            stripped = text.strip()
            for pattern in patterns:
                found = pattern.search(text) or (stripped != text and pattern.search(stripped))
                if found:
                    records.append({k: v and v.strip() for k, v in found.groupdict().items()})
                    numbers.append(number)
                    break
            else:
                example = example or f"line {number} is {stripped[:200]!r}"
                if block.cut:
                    out.drop_cut(path, number)
                else:
                    out.drop(path, "no pattern matches", 1, number)
            if found and block.cut and found.end(found.lastindex or 0) == len(text):
                out.note(f"{place(path, number)}: was read, but has no newline and may be cut.")
        tables.append(pa.Table.from_pylist(records, schema))
        lines.append(np.array(numbers, np.int64))
    if not any(map(len, tables)):
        raise FigflowError(f"{path}: `pattern` matches no line; {example or 'the file is empty'}")
    return pa.concat_tables(tables), np.concatenate(lines)
