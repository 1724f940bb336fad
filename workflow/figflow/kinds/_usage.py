"""The events that the memory kinds read, and the series that they fall into."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from figflow.errors import FigflowError
from figflow.kinds import _series
from figflow.lazy import np
from figflow.timeline import devices
from figflow.timeline.events import Events, Samples
from figflow.timeline.rows import matching

if TYPE_CHECKING:
    from figflow.kinds._canvas import Canvas
    from figflow.timeline.run import Run
    from figflow.timeline.selection import Selection


def table(data: Selection, y: str | None) -> str:
    return "rows" if data.has("rows") and (y or not data.has("memory")) else "memory"


def divided(data: Selection, asked: list[str], y: str | None) -> tuple[Selection, list[str]]:
    """The columns that make a series: those asked for, and any that keep runs and devices apart."""
    name = table(data, y)
    data.filters(name)
    if y and name == "memory":
        raise FigflowError(f"y: it is for plain tables, and {data.runs[0].name} is not one")
    by = [data.column(name, column, "by") for column in asked]
    if len({tuple(run.labels.get(column) for column in by) for run in data.runs}) < len(data.runs):
        by = [column for column in data.run_columns() if column not in by] + by
    if name == "memory":
        return devices.apart(data, by)
    # Samples of two GPUs in one curve would jump from one to the other.
    apart = [c for c in ("source", "rank", "device", "gpu") if c in data.columns(name)]
    return data, by + [c for c in apart if c not in by and len(data.values(c, name)) > 1]


def events(data: Selection, run: Run, by: list[str], y: str | None) -> Events | Samples:
    if table(data, y) == "memory":
        return Events(data, run, "memory", by, data.window(run))
    sized = [name for name in data.columns("rows") if name.split("_")[-1] == "bytes"]
    if "time_s" not in run.columns("rows") or (y is None and len(sized) != 1):
        raise FigflowError(
            f"{run.absent('memory')} For a plain table, name its time with "
            "`columns: {time: ...}` and its memory with `y`; `units` says what they are in."
        )
    column = data.column("rows", y or sized[0], "y")
    if column.endswith(("_s", "_ms", "_percent", "_w", "_c", "_mhz")):
        raise FigflowError(f"y: '{column}' is not an amount of memory")
    rows = data.rows(run, "rows")
    rows = rows.assign(**{column: _series.numbers(rows, column, "y")})
    rows = rows[np.isfinite(rows[column]) & rows["time_s"].notna()]
    if len(rows) and not run.index["extent_s"]:
        run.extend(rows["time_s"])
    return Samples(rows, column, by, data.window(run))


def on_host(data: Selection, y: str | None) -> bool:
    """Whether all the chosen memory is the CPU's, which a figure must then say."""
    known = table(data, y) == "memory" and "device" in data.columns("memory")
    return known and all(map(devices.is_host, data.values("device", "memory") or [None]))


def legend_label(canvas: Canvas, key: str, columns: dict[str, Any]) -> str:
    """A series' label. A bare number gets its column's name, as in "Rank 0"."""
    label = canvas.look(key).label
    bare = len(columns) == 1 and label == key and key.isdigit()
    return f"{canvas.literal(canvas.words(*columns))} {label}" if bare else label


def details(data: Selection, run: Run, columns: dict[str, Any]) -> dict[str, Any]:
    """What a `label` can say of a series: its run's columns, and those of its job."""
    jobs = run.jobs
    for name, wanted in (data.where | {name: [value] for name, value in columns.items()}).items():
        if name in jobs:
            jobs = jobs[matching(jobs[name], wanted)]
    return run.labels | _series.constants(jobs)
