"""How the kind `ranks` is drawn."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

import figstyle
from figflow.errors import FigflowError
from figflow.kinds import _blocks
from figflow.memory import ranks
from figflow.stats import curves

if TYPE_CHECKING:
    from figflow.kinds import Computed
    from figflow.kinds._canvas import Canvas
    from figflow.kinds.ranks import Options

_MOST_SHAPES = 2**14  # in all the rows of a panel, which keeps its PDF small
_MOST_LABELS = 1000
_AROUND_IN = 0.5  # the height that the title and the time axis take
_MEMORY_ROW = 1.5  # in rows of work
_LEAST_ROW_IN = 0.135  # of work, for a line of text and for its memory row's two ticks
# The bottom and top of each activity, as shares of a row.
_LANES = {"compute": (0.36, 0.94), "communication": (0.08, 0.3)}
_PEAK: dict[str, Any] = {"marker": "v", "color": "#b2182b", "ms": 4, "mew": 0, "linestyle": ""}


def draw(canvas: Canvas, computed: Computed, options: Options) -> pd.DataFrame:
    frame, order = computed.frame, computed.extra["ranks"]
    is_work = frame["series"].isin(ranks.ACTIVITIES)
    holders = [rank for rank in order if rank in set(frame["rank"][~is_work])]
    row_in = _room_in(canvas, computed, len(holders)) / (len(order) + _MEMORY_ROW * len(holders))
    apart = row_in >= _LEAST_ROW_IN or len(holders) < 2
    groups = [[rank] for rank in holders] if apart else [holders]
    heights = [len(order)] + [_MEMORY_ROW if len(g) == 1 else 0.6 * len(order) for g in groups]
    top, *below = axes = list(canvas.split(len(heights), height_ratios=heights)[:, 0])

    # Rows are placed in shares of the axes, so that `axes: {ylim: ...}` moves only memory.
    top.yaxis.set_visible(False)
    top.spines["left"].set_visible(False)
    _name_rows(canvas, computed, options, _room_in(canvas, computed, len(groups)) / sum(heights))
    paint = _draw_blocks if "layers" in computed.extra else _draw_lanes
    drawn = [paint(canvas, computed, frame[is_work])]
    for ax, group in zip(below, groups, strict=True):
        rows = frame[~is_work & frame["rank"].isin(group)]
        drawn.append(_draw_memory(canvas, ax, computed, rows, options))
    for ax in axes:
        canvas.time_axis(ax, options.time_unit)
    for ax in axes[:-1]:
        ax.tick_params(labelbottom=False)
        ax.xaxis.label.set_visible(False)
    time = computed.extra["time_unit"], repr(options.window), options.zero
    canvas.shared = {("x", "ranks", *time): axes, ("y", "ranks"): below}
    return pd.concat(drawn)


def _room_in(canvas: Canvas, computed: Computed, gaps: int) -> float:
    """An estimate of the height that the layout will leave for the rows."""
    entries = len(computed.series) + 2 + 4 * ("layers" in computed.extra)
    legend_in = 0.11 * np.ceil(entries * 0.8 / canvas.figure.get_figwidth())
    share = canvas.height_in / canvas.figure.get_figheight()
    return float(max(canvas.height_in - _AROUND_IN - legend_in * share - 0.07 * gaps, 0.1))


def _rank_name(canvas: Canvas, rank: Any) -> str:
    name = canvas.name("rank", rank)
    return f"Rank {name}" if name == str(rank) else name


def _name_rows(canvas: Canvas, computed: Computed, options: Options, row_in: float) -> None:
    order, size = computed.extra["ranks"], _blocks.small_font()
    stride = next(2**n for n in range(99) if 2**n * row_in * 72 >= size)
    style: dict[str, Any] = {
        "xycoords": "axes fraction",
        "textcoords": "offset points",
        "va": "center",
    }
    for place, rank in list(enumerate(order))[::stride]:
        y, idle = 1 - (place + 0.5) / len(order), computed.stats[str(rank)]["idle_share"]
        notes = [(_rank_name(canvas, rank), 0, -3, "right")]
        if options.idle and stride == 1:
            notes.append((canvas.literal(f"{idle:.0%} idle"), 1, 3, "left"))
        for text, x, offset, side in notes:
            canvas.axes[0].annotate(text, (x, y), (offset, 0), ha=side, fontsize=size, **style)


def _lane(computed: Computed, rows: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """The bottom and top of each row's lane, as shares of the axes."""
    order = computed.extra["ranks"]
    both = (computed.frame["series"] == "communication").any()
    lanes = _LANES if both else {"compute": (0.1, 0.9)}
    base = rows["rank"].map({rank: len(order) - 1 - n for n, rank in enumerate(order)})
    low, high = np.array([lanes[name] for name in rows["series"]]).T
    return (base.to_numpy() + low) / len(order), (base.to_numpy() + high) / len(order)


def _label(canvas: Canvas, key: str) -> str:
    label = canvas.look(key).label
    return label.capitalize() if label == key else label


def _draw_lanes(canvas: Canvas, computed: Computed, work: pd.DataFrame) -> pd.DataFrame:
    """A crowded lane becomes columns as high as it is busy. Closing gaps would hide idle time."""
    ax, lanes, drawn = canvas.axes[0], work.groupby(["series", "rank"], sort=False), []
    most = min(curves.columns(canvas.width_in), _MOST_SHAPES // lanes.ngroups)
    first, last = computed.extra["span_s"]
    for (key, rank), rows in lanes:
        if len(rows) > most:
            edges = np.linspace(first, last, most // 2 + 1)
            busy = ranks.covered(rows["start_s"].to_numpy(), rows["end_s"].to_numpy(), edges)
            columns = {"series": key, "rank": rank, "start_s": edges[:-1], "end_s": edges[1:]}
            rows = pd.DataFrame(columns | {"busy_share": (busy / np.diff(edges)).round(6)})
            rows = rows[rows["busy_share"] > 0]
        if rows.empty:
            continue
        (low, high), color = _lane(computed, rows), canvas.look(key).color
        start, end = rows["start_s"].to_numpy(), rows["end_s"].to_numpy()
        tops = low + (high - low) * rows["busy_share"].to_numpy()
        # One outline for the lane: viewers would draw seams between separate columns.
        x = np.column_stack([start, start, end, end])
        y = np.column_stack([low, tops, tops, low])
        keep, joined = np.ones(x.shape, bool), start[1:] == end[:-1]
        keep[1:, 0], keep[:-1, 3] = ~joined, ~joined
        ax.add_artist(_outline(x[keep], y[keep], (y == low[0])[keep], color, ax))
        canvas.legend(Patch(facecolor=color, linewidth=0), _label(canvas, key))
        drawn.append(rows)
    work = pd.concat(drawn)
    if (work["busy_share"] < 1).any():
        canvas.legend(Patch(visible=False), "Height: share of time busy", last=True)
    return work


def _outline(x: np.ndarray, y: np.ndarray, on_floor: np.ndarray, color: Any, ax: Any) -> Any:
    """Shapes that each rise from the floor and return to it."""
    from matplotlib.patches import PathPatch
    from matplotlib.path import Path

    codes = np.full(len(x), Path.LINETO)
    codes[np.flatnonzero(on_floor)[::2]] = Path.MOVETO
    path = Path(np.column_stack([x, y]), codes)
    path.should_simplify = False
    style = {"facecolor": color, "linewidth": 0, "snap": False, "in_layout": False}
    return PathPatch(path, transform=ax.get_xaxis_transform(), **style)


def _draw_blocks(canvas: Canvas, computed: Computed, work: pd.DataFrame) -> pd.DataFrame:
    ax, layers = canvas.axes[0], computed.extra["layers"]
    colors = _blocks.layer_colors(canvas, layers)
    faces = [colors.get(layer, "0.45") for layer in work["layer"]]
    pale = (work["name"] == "backward").to_numpy()
    faces = [canvas.paler(f) if back else f for f, back in zip(faces, pale, strict=True)]
    (low, high), start, end = _lane(computed, work), work["start_s"], work["end_s"]
    first, last = computed.extra["span_s"]
    width_pt = ((end - start) / (last - first) * canvas.width_in * 72).to_numpy()
    across, updates = ax.get_xaxis_transform(), (work["name"] == "update").to_numpy()
    for chosen, hatch in ((~updates, None), (updates, "//////")):
        if chosen.any():
            blocks = _blocks.rectangles(start[chosen], end[chosen], low[chosen], high[chosen])
            blocks.set(facecolor=[faces[n] for n in np.flatnonzero(chosen)], edgecolor="white")
            # An edge would wipe out a narrow block.
            blocks.set(linewidth=np.where(width_pt[chosen] > 2.5, 0.5, 0), transform=across)
            blocks.set(hatch=hatch, hatchcolor="white")
            ax.add_collection(blocks, autolim=False)
    named = np.flatnonzero((width_pt > 3) & work["name"].isin(["forward", "backward"]))
    for n in named if len(named) <= _MOST_LABELS else []:
        text = _blocks.batch_label(work["batches"].iloc[n])
        box = start.iloc[n], end.iloc[n], low[n], high[n]
        _blocks.label_if_room(ax, box, text, color=canvas.ink_on(faces[n]), transform=across)

    for layer in layers if computed.series else (layers[0], layers[len(layers) // 2], layers[-1]):
        label = _label(canvas, _blocks.layer_key(layer)) if computed.series else f"Layer {layer}"
        canvas.legend(Patch(facecolor=colors[layer], linewidth=0), label)
    bar: dict[str, Any] = {"solid_capstyle": "butt", "linewidth": 5}
    keys = {
        "Forward": (work["name"] == "forward", Line2D([], [], color="0.3", **bar)),
        "Backward": (pale, Line2D([], [], color="0.72", **bar)),
        "Update": (updates, Patch(facecolor="0.3", hatch="//////", hatchcolor="white", lw=0)),
        "Communication": (
            work["series"] == "communication",
            Line2D([], [], color="0.3", linewidth=1.8, solid_capstyle="butt"),
        ),
    }
    for label, (present, handle) in keys.items():
        if present.any():
            canvas.legend(handle, label, last=True)
    return work


def _draw_memory(
    canvas: Canvas, ax: Any, computed: Computed, rows: pd.DataFrame, options: Options
) -> pd.DataFrame:
    peak, span, drawn = computed.extra["peak"], computed.extra["span_s"], []
    alone, count = rows["rank"].nunique() == 1, computed.frame["_curve"].nunique()
    columns = min(curves.columns(canvas.width_in), max(_MOST_SHAPES // count // 2, 64))
    for _, own in rows.groupby("_curve"):
        last, levels = own["end_s"].iloc[-1], own["bytes"].to_numpy(np.int64)
        own = own.iloc[curves.reduce(own["start_s"].to_numpy(), [levels], span, columns)]
        time, level = np.r_[own["start_s"], last], own["bytes"].to_numpy(np.int64)
        drawn.append(own.assign(end_s=time[1:]))
        front = alone or own["rank"].iloc[0] == peak["rank"]
        style = {"color": "black" if front else "0.65", "zorder": 2 + front, "linewidth": 0.6}
        level = np.r_[level, level[-1]]
        (line,) = ax.plot(time, level, drawstyle="steps-post", ls="-", marker="", **style)
        if alone:
            ax.fill_between(time, level, step="post", facecolor="0.88", linewidth=0)
        label = "CPU memory" if peak["on_host"] else "Memory"
        if not alone:
            label += f", {_rank_name(canvas, peak['rank']).lower()}" if front else ", other ranks"
        canvas.legend(line, label, last=True)
    try:
        figstyle.byte_axis(ax.yaxis, options.unit, label=None, ticks=2 if alone else 3)
        text = figstyle.format_bytes(peak["bytes"], options.unit or "binary")
    except ValueError as error:
        raise FigflowError(f"unit: {error}") from None
    ax.set_ylim(0, max(peak["bytes"], 1) * (1.6 if alone else 1.3))
    size = _blocks.small_font()
    if alone:
        name = _rank_name(canvas, rows["rank"].iloc[0])
        place = {"xycoords": "axes fraction", "textcoords": "offset points"}
        ax.annotate(name, (1, 0.4), (3, 0), va="center", fontsize=size, **place)
    if (rows["rank"] == peak["rank"]).any():
        _mark_peak(canvas, ax, peak, text, peak["time"] > sum(span) / 2)
    return pd.concat(drawn)


def _mark_peak(canvas: Canvas, ax: Any, peak: dict[str, Any], text: str, late: bool) -> None:
    from matplotlib.transforms import offset_copy

    at = peak["time"], peak["bytes"]
    above = offset_copy(ax.transData, canvas.figure, y=_PEAK["ms"] / 2, units="points")
    ax.add_artist(Line2D(at[:1], at[1:], transform=above, zorder=4, **_PEAK))
    style = {"ha": "right" if late else "left", "fontsize": _blocks.small_font()}
    offset = -3 if late else 3, 2.2
    ax.annotate(text, at, offset, textcoords="offset points", color=_PEAK["color"], **style)
    canvas.legend(Line2D([], [], **_PEAK), "Peak", last=True)
