"""When jobs were queued, running and preempted."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Any, Literal

from figflow.errors import FigflowError
from figflow.kinds import Computed, _series
from figflow.kinds._usage import legend_label
from figflow.lazy import np, pd
from figflow.spec.figures import Cosmetic, Panel
from figflow.tables.rows import scalar

if TYPE_CHECKING:
    from figflow.kinds._canvas import Canvas
    from figflow.tables.selection import Selection

MOST_COLORS = 8
# The states differ in shape, so they survive greyscale. A queued job is a dotted line.
_DOTS = (0, (1, 1.5))
_HEIGHTS = {"preempted": 0.42, "running": 0.8}


class Options(Panel):
    """A row for each job. CSV: `series, job, lane, state, start_s, end_s`."""

    by: str | None = None
    """The column that sets the colour; `state` gives black and grey. The default is `job` for up
    to eight jobs, then `lane` if there are several."""
    rows: Literal["job", "lane"] = "job"
    """What a row stands for. Rows of lanes show only running jobs."""
    time_unit: Annotated[str | None, Cosmetic] = None
    """`ms`, `s`, `min` or `h`."""


def table(data: Selection, options: Options) -> str:
    return "spans"


def compute(data: Selection, options: Options) -> Computed:
    run = data.one_run()
    if run.tables == ["rows"]:
        raise FigflowError(
            f"{run.name} is not known as a table of jobs. Say which column is which, with "
            "`columns: {job: ..., queued: ..., started: ..., finished: ...}` on the dataset."
        )
    spans = data.table("spans")
    if options.rows == "lane":
        spans = spans[(spans["state"] == "running") & spans["lane"].notna()]
        if spans.empty:
            raise run.absent("lanes")
    by = options.by and data.column("spans", options.by, "by")
    if by is None:
        few, lanes = spans["job"].nunique() <= MOST_COLORS, spans["lane"].nunique() > 1
        by = "job" if few else "lane" if lanes else "state"
    columns = ["job", "lane", "state", "start_s", "end_s"]
    result = Computed(spans, extra=data.time_facts() | {"by": by})
    frames = []
    for key, values, rows in _series.split(data, spans, [by]):
        frames.append(rows[columns].assign(series=key)[["series", *columns]])
        running = rows[rows["state"] == "running"] if by != "state" else rows
        result.stats[key] = _series.statistics(running["end_s"] - running["start_s"])
        if by != "state":
            result.series[key], result.details[key] = values, _series.constants(rows)
    result.frame = pd.concat(frames).sort_index()
    order = data.order(options.rows, spans[options.rows])
    if (
        options.rows == "job"
        and "job" not in data.where
        and not pd.api.types.is_numeric_dtype(spans["job"])
    ):
        order = [scalar(job) for job in spans.sort_values("start_s", kind="stable")["job"].unique()]
    result.extra["rows"] = order
    return result


def draw(canvas: Canvas, computed: Computed, options: Options) -> None:
    from matplotlib.collections import PolyCollection
    from matplotlib.lines import Line2D
    from matplotlib.patches import Patch

    ax, frame, order = canvas.ax, computed.frame, computed.extra["rows"]
    row_of = {value: n for n, value in enumerate(order)}
    for (key, state), spans in frame.groupby(["series", "state"], sort=False):
        color = canvas.look(key).color if key in computed.series else "black"
        y = np.array([row_of[scalar(value)] for value in spans[options.rows]], float)
        start, end = spans["start_s"].to_numpy(), spans["end_s"].to_numpy()
        if state == "queued":
            ax.hlines(y, start, end, color=color, linewidth=0.6, linestyles=_DOTS, zorder=1)
            continue
        low, high = y - _HEIGHTS[state] / 2, y + _HEIGHTS[state] / 2
        corners = np.stack([(start, low), (end, low), (end, high), (start, high)]).transpose(
            2, 0, 1
        )
        face = color if state == "running" else canvas.paler(color)
        ax.add_collection(PolyCollection(list(corners), facecolors=[face], linewidths=0, zorder=2))
    for key, columns in computed.series.items():
        patch = Patch(facecolor=canvas.look(key).color, linewidth=0)
        canvas.legend(patch, legend_label(canvas, key, columns))
    states: dict[str, Any] = {
        "queued": Line2D([], [], color="black", linewidth=0.6, linestyle=_DOTS),
        "running": Line2D([], [], color="black", linewidth=5, solid_capstyle="butt"),
        "preempted": Line2D([], [], color="0.6", linewidth=2.6, solid_capstyle="butt"),
    }
    if frame["state"].nunique() > 1:
        for state in (state for state in states if state in set(frame["state"])):
            canvas.legend(states[state], state.capitalize(), last=True)
    canvas.time_axis(ax, options.time_unit)
    ax.set_ylim(len(order) - 0.4, -0.6)
    _name_rows(canvas, order, options.rows)


def _name_rows(canvas: Canvas, order: list[Any], column: str) -> None:
    ax = canvas.ax
    room = max((canvas.height_in - 0.35) * 72, 0) / 8.5  # lines of tick labels that fit
    counted = all(isinstance(value, int) for value in order)
    strides = (n * 10**power for power in range(7) for n in (1, 2, 5))
    stride = next(stride for stride in strides if len(order) / stride <= max(room, 1))
    if stride > 1 and (not counted or len(order) <= MOST_COLORS):
        ax.set_yticks([])
    else:
        stride = stride if len(order) <= MOST_COLORS else max(stride, 5 if len(order) > 12 else 1)
        places = range(0, len(order), stride)
        ax.set_yticks(places, [canvas.literal(order[n]) for n in places])
    ax.tick_params(axis="y", length=0)
    ax.set_ylabel(column.capitalize())
