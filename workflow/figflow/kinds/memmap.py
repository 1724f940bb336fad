"""The address space at one moment."""

from __future__ import annotations

from copy import copy
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import BeforeValidator, Field, WithJsonSchema

from figflow import quantities
from figflow.errors import FigflowError
from figflow.kinds import Computed, _series, _usage
from figflow.lazy import pd
from figflow.memory import maps
from figflow.memory.allocations import PLACES
from figflow.memory.chunks import MOST_OWNERS, Map
from figflow.spec.figures import Cosmetic, Panel
from figflow.tables.rows import matching, scalar
from figflow.tables.values import WHOLE, key_of

if TYPE_CHECKING:
    from figflow.kinds._canvas import Canvas
    from figflow.tables.selection import Selection

USED, FREE, OTHER = "used", "free", "other"


def _moment(value: object) -> object:
    try:
        return value if value in ("peak", "end") else quantities.seconds(value)
    except ValueError:
        raise ValueError(f"{value!r} should be peak, end, or a time such as 7.3s") from None


class Options(Panel):
    """The chunks at one moment. CSV: `series, device, region, address, size_bytes, used`."""

    at: Annotated[
        Literal["peak", "end"] | float,
        BeforeValidator(_moment),
        WithJsonSchema({"type": ["number", "string"]}),
    ] = "peak"
    """`peak` or `end` of the window, or a time from the run's time zero."""
    by: str | None = None
    """The column that sets the colour, such as a job's `model`, or `region`. The default is the
    job, or the line of code that made the allocation."""
    replay: bool | None = None
    """`true` replays the allocations, and `false` takes a map that the file holds. By default a
    log's own maps are taken, and a snapshot with a history is replayed."""
    strips: Annotated[int, Cosmetic] = Field(3, ge=1, le=40)
    """How many strips the addresses are wrapped into."""
    unit: Annotated[str | None, Cosmetic] = None
    """For the axis: `GiB`, `GB` and so on, or `decimal`."""


def table(data: Selection, options: Options) -> str:
    return maps.table(data, options.replay)


def _chosen(data: Selection, options: Options) -> tuple[Map, str]:
    found, owner = maps.source(data, options.replay)
    if isinstance(options.at, str):
        return next(found.maps([found.peak if options.at == "peak" else found.last])), owner
    start, end = data.window(data.one_run())
    if not start <= options.at <= end:
        raise FigflowError(f"at: {options.at:g} s is outside the data, {start:g} to {end:g} s")
    return next(found.maps([found.at(options.at)], options.at)), owner


def _colored(
    data: Selection, chunks: pd.DataFrame, owner: str, options: Options
) -> tuple[str, pd.Series, pd.Series]:
    """The colour's column, each chunk's value of it, and whether `where` chose the chunk."""
    run = data.one_run()
    columns = chunks[["device", "region"]].assign(**{owner: chunks["owner"]})
    if owner == "job" and len(run.jobs):
        jobs = run.jobs.drop_duplicates("job").set_index("job")
        extra = [name for name in run.job_columns if name not in columns]
        columns = columns.assign(**{name: chunks["owner"].map(jobs[name]) for name in extra})
    by, chosen = options.by or owner, chunks["used"].copy()
    if by not in columns:
        raise FigflowError(f"by: a chunk has no '{by}'. Choose from: {', '.join(columns)}.")
    for name, wanted in data.where.items():
        if name in columns and name not in PLACES:
            chosen &= matching(columns[name], wanted)
        elif name not in (*PLACES, *run.labels, "map"):
            raise FigflowError(f"where: a map cannot choose by '{name}'")
    return by, columns[by], chosen


def compute(data: Selection, options: Options) -> Computed:
    if hidden := {"address", "size_bytes", "used"} & set(data.where):
        raise FigflowError(f"where: a map shows every chunk, and cannot choose by '{min(hidden)}'")
    # The chunks of jobs that `where` leaves out are still not free.
    whole = copy(data)
    whole.where = {k: v for k, v in data.where.items() if k not in ("owner", "region")}
    data.filters(table(data, options))
    found, owner = _chosen(whole, options)
    chunks, run = found.chunks.reset_index(drop=True), data.one_run()
    if chunks.empty:
        raise FigflowError(f"at: nothing had been allocated by then. {run.describe()}")
    by, values, chosen = _colored(data, chunks, owner, options)
    result = Computed(chunks, notes=found.notes)
    series = pd.Series(FREE, chunks.index).mask(chunks["used"], OTHER)
    held = chunks["size_bytes"][chosen].groupby(values[chosen], dropna=False, sort=False)
    sizes = {scalar(value): own for value, own in held}
    for value in sorted(sizes, key=lambda value: _series.sorter(data, [by])([value])):
        key = USED if list(sizes) == [None] else key_of([value])
        series[sizes[value].index] = key
        result.stats[key] = {"sum": int(sizes[value].sum()), "count": len(sizes[value])}
        result.series[key] = {} if list(sizes) == [None] else {by: value}
    for key in sorted(result.series, key=lambda key: -result.stats[key]["sum"])[MOST_OWNERS:]:
        del result.series[key]
    result.details = {key: _usage.details(data, run, own) for key, own in result.series.items()}
    totals, time = found.totals(), None if found.time_s is None else found.time_s - data.zero(run)
    for device, own in totals.items():
        timed = {} if time is None else {"time_s": time}
        result.stats[device if len(totals) > 1 else WHOLE] = {**own, **timed}
    result.frame = chunks.drop(columns="owner").astype({"region": "str"})
    result.frame.insert(0, "series", series)
    result.extra = {"bounded": found.bounded, "totals": totals, "time_s": time}
    result.extra["time_unit"] = run.facts.get("time_unit")
    return result


def draw(canvas: Canvas, computed: Computed, options: Options) -> None:
    from matplotlib.patches import Patch

    from figflow.kinds._fills import fill_style
    from figflow.marks.strips import Strips, caption

    ax, extra = canvas.ax, computed.extra
    styles: dict[str, Any] = {key: fill_style(canvas.look(key)) for key in computed.series}
    for key, style in styles.items():
        label = _usage.legend_label(canvas, key, computed.series[key])
        canvas.legend(Patch(**style), "Used" if label == USED else label)
    strips = Strips([computed.frame], options.strips, 0.88 * canvas.width_in)
    for handle, label in strips.draw(ax, computed.frame, styles, extra["bounded"]):
        canvas.legend(handle, label, last=True)
    strips.frame(ax, lambda device: canvas.name("device", device))
    canvas.axis(ax.xaxis, "bytes", options.unit, "Offset")
    caption(ax, extra["totals"], extra["time_s"], extra["time_unit"])
