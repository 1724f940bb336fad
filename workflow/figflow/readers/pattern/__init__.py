"""Any text log, read by regular expressions with named groups."""

from __future__ import annotations

import re
from pathlib import Path

from figflow.errors import FigflowError, place
from figflow.files.tidying import tidy
from figflow.lazy import np, pa
from figflow.readers import NO
from figflow.readers.pattern.spans import (
    MAY_BE_CUT,
    MOST_LINES,
    Span,
    crosses_lines,
    may_cross_lines,
    spans_in,
)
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
    patterns = [re.compile(tidy(text)) for text in options.pattern or []]
    source = from_table(path, *_matches(path, patterns, out))
    plans = plan_columns(source, options)
    for plan in plans:
        if not plan.chosen:  # a group's name is the user's choice too
            plan.name, plan.chosen = plan.header, True
    assign_time(plans)
    add_planned("rows", source, plans, options, out, ordered=True)


def _in_line(pattern: re.Pattern[str], text: str) -> re.Match[str] | None:
    stripped = text.strip()
    return pattern.search(text) or (pattern.search(stripped) if stripped != text else None)


def _is_spanning(pattern: re.Pattern[str], path: Path, out: Sink) -> bool:
    if crosses_lines(pattern) or not may_cross_lines(pattern):
        return crosses_lines(pattern)
    lines = (text for block in tidy_blocks(path, out) for _, text in numbered(block))
    return not any(_in_line(pattern, text) for text in lines)


def _matches(path: Path, patterns: list[re.Pattern[str]], out: Sink) -> tuple[pa.Table, np.ndarray]:
    """The groups of the first pattern whose match starts in each line, and those lines' numbers."""
    schema = pa.schema({name: pa.string() for pattern in patterns for name in pattern.groupindex})
    ways: list[tuple[re.Pattern[str], dict[int, Span] | None]] = [
        (each, spans_in(path, each, out) if _is_spanning(each, path, out) else None)
        for each in patterns
    ]
    tables, lines, example, covered = [], [], None, 0
    for block in tidy_blocks(path, out):
        records, numbers = [], []
        for number, text in numbered(block):
            for pattern, spanned in ways:
                if spanned is None and (found := _in_line(pattern, text)):
                    groups = found.groupdict()
                    if block.cut and found.end(found.lastindex or 0) == len(text):
                        out.note(f"{place(path, number)}: {MAY_BE_CUT}")
                elif spanned and number in spanned:
                    last, groups = spanned.pop(number)
                    covered = max(covered, last)
                else:
                    continue
                records.append({name: cell and cell.strip() for name, cell in groups.items()})
                numbers.append(number)
                break
            else:
                if number <= covered:
                    continue
                example = example or f"line {number} is {text.strip()[:200]!r}"
                if block.cut:
                    out.drop_cut(path, number)
                else:
                    out.drop(path, "no pattern matches", 1, number)
        tables.append(pa.Table.from_pylist(records, schema))
        lines.append(np.array(numbers, np.int64))
    if not any(map(len, tables)):
        limit = f". A match spans at most {MOST_LINES:,} lines"
        limit *= any(spanned is not None for _, spanned in ways)
        raise FigflowError(
            f"{path}: `pattern` matches no line; {example or 'the file is empty'}{limit}"
        )
    return pa.concat_tables(tables), np.concatenate(lines)
