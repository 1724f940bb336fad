"""A table of statistics, as a booktabs `tabular`."""

from collections.abc import Callable
from typing import Any

from figflow.publish import latex, statistics, values
from figflow.publish.statistics import Entry
from figflow.spec.publishing import Table
from figflow.tables.series import called, declared

EACH = "each"
Lookup = Callable[[str], Any]
Cells = dict[str, dict[str, float | None]]


def cells(table: Table, load: Callable[[Any], list[Entry]]) -> Cells:
    """Values by row and heading. None marks what was not measured."""
    pools = {}
    for heading, column in table.columns.items():
        with values.blaming(f"columns.{heading}"):
            pool = statistics.in_panel(load(column.x), column.panel or table.panel)
            panels = {entry.panel for entry in statistics.having(pool, column.stat)}
            pools[heading] = [entry for entry in pool if entry.panel in panels]
    rows = table.rows or [row for pool in pools.values() for row in _row_names(pool)]
    found: Cells = {row: {} for row in rows}
    for row in found:
        statistics.choose([entry for pool in pools.values() for entry in pool], row, "rows")
        for heading, column in table.columns.items():
            with values.blaming(f"columns.{heading}"):
                found[row][heading] = values.evaluate(column, _finder(pools[heading], row))
    return found


def _row_names(pool: list[Entry]) -> list[str]:
    """The shortest names that tell the entries apart."""
    for names in ([entry.series for entry in pool], [entry.panel for entry in pool]):
        if len(set(names)) == len(names):
            return names
    return [entry.name for entry in pool]


def _finder(pool: list[Entry], row: str) -> Callable[[str | None, str], Entry | None]:
    def find(name: str | None, option: str) -> Entry | None:
        own = statistics.called(pool, row)
        if not own:
            return None
        mine = statistics.only(own)
        if name in (None, EACH):
            return mine
        others = statistics.choose(pool, name, option)
        # The baseline of a row is the one in its own panel, or of its own series.
        near = [each for each in others if each.panel == mine.panel or each.series == mine.series]
        return statistics.only(near or others) if near or len(others) == 1 else None

    return find


def label(row: str, entries: list[Entry], lookup: Lookup) -> str:
    """What `series` in paper.yaml calls a row."""

    def name(key: str, columns: dict[str, Any]) -> str:
        parts = [called(lookup, *item) for item in columns.items() if item[1] is not None]
        return declared(lookup, key, columns).get("label") or ", ".join(parts) or key

    entry = statistics.called(entries, row)[0]
    panel, series = name(entry.panel, entry.facet), name(entry.series, entry.columns)
    if row == entry.series:
        return series
    return {entry.panel: panel, entry.name: f"{panel}, {series}"}.get(row, series)


def tabular(table: Table, found: Cells, labels: dict[str, str]) -> str:
    def line(parts: list[str]) -> str:
        return " & ".join(parts) + r" \\"

    def cell(value: float | None, heading: str) -> str:
        form = table.columns[heading].format
        return "--" if value is None else latex.number(values.shown(value, form))

    lines = [rf"\begin{{tabular}}{{l{'r' * len(table.columns)}}}", r"\toprule"]
    lines += [line([latex.text(h) for h in (table.heading, *table.columns)]), r"\midrule"]
    for row, own in found.items():
        lines.append(line([latex.text(labels[row]), *(cell(v, h) for h, v in own.items())]))
    return latex.HEADER + "\n".join([*lines, r"\bottomrule", r"\end{tabular}%"]) + "\n"
