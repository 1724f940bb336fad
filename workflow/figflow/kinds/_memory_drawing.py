"""How the `memory` kind draws its curves, areas and marks."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib import rcParams
from matplotlib.patches import Patch, Polygon

import figstyle
from figflow.kinds._fills import fill_style
from figflow.kinds._usage import legend_label
from figflow.stats import curves

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from figflow.kinds import Computed
    from figflow.kinds._canvas import Canvas
    from figflow.kinds.memory import Options

MOST_CORNERS = 40_000  # about 250 kB as vectors; a busier stack becomes an image
_IMAGE_DPI, _MARGIN_IN = 600, 0.5


def _held(level: np.ndarray) -> slice:
    """From just before the first byte to the last free, so that idle jobs leave the axis alone."""
    used = np.flatnonzero(level)
    return slice(max(used[0] - 1, 0), used[-1] + 2) if len(used) else slice(0, 0)


def _steps(rows: pd.DataFrame, column: str) -> tuple[np.ndarray, np.ndarray]:
    held = _held(rows["bytes"].to_numpy(np.int64))
    time, level = rows["time_s"].to_numpy(copy=True)[held], rows[column].to_numpy(np.int64)[held]
    if len(time) > 1 and rows["bytes"].iloc[held.start] == 0:
        time[0] = time[1]
    return time, level


def draw(canvas: Canvas, computed: Computed, options: Options) -> pd.DataFrame:
    ax, drawn, span = canvas.ax, [], computed.extra["span_s"]
    for (role, _), rows in computed.frame.groupby(["_role", "series"], sort=False):
        if role in ("total", "reserved") or (role == "level" and not options.markers):
            kept = ["bytes", "top_bytes"] if options.stacked and role == "level" else ["bytes"]
            heights = [rows[name].to_numpy(np.int64) for name in kept]
            rows = rows.iloc[canvas.reduce(rows["time_s"].to_numpy(), heights, span)]
        drawn.append((role, rows))
    canvas.time_axis(ax, options.time_unit)
    on_host = computed.extra["on_host"]
    untitled = on_host and options.facet != "device"
    canvas.axis(ax.yaxis, "bytes", options.unit, "CPU memory" if untitled else None)
    for role, rows in drawn:
        if role == "total":
            _draw_stack(canvas, computed, [rows for role, rows in drawn if role == "level"], rows)
        elif role != "level":
            _draw_mark(canvas, computed, role, rows, options)
        elif not options.stacked:
            _draw_curve(canvas, computed, rows["series"].iloc[0], rows, options)
    least, most = (int(value) for value in computed.frame["bytes"].agg(["min", "max"]))
    room = 1.15 if any(role == "oom" for role, _ in drawn) else 1.05
    ax.set_ylim(min(0, least), max(most, 1) * room)
    canvas.same_y = not on_host
    return pd.concat([rows for _, rows in drawn])


def _name(canvas: Canvas, computed: Computed, key: str, handle: Any) -> None:
    if len(computed.series) > 1:
        canvas.legend(handle, legend_label(canvas, key, computed.series[key]))
    else:
        canvas.series_legend(key, handle)


def _envelope(rows: pd.DataFrame, edges: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A layer's top in each column: as it enters, at its lowest and at its highest."""
    time = rows["time_s"].to_numpy()
    # Where the layer has no thickness, its top is not kept up to date.
    top = np.where(rows["bytes"].to_numpy(np.int64) == 0, 0, rows["top_bytes"].to_numpy(np.int64))
    entering = top[np.maximum(np.searchsorted(time, edges) - 1, 0)]
    inside = (time >= edges[0]) & (time <= edges[-1])
    column = np.searchsorted(edges[:-1], time[inside], "right") - 1
    low, high = entering[:-1].copy(), entering[:-1].copy()
    np.minimum.at(low, column, top[inside])
    np.maximum.at(high, column, top[inside])
    return entering, low, high


def _outline(x: np.ndarray, heights: np.ndarray) -> np.ndarray:
    """The corners of steps that stand on zero; `x` has one more entry than `heights`."""
    padded = np.concatenate([[0], heights, [0]])
    moves = np.flatnonzero(np.diff(padded))
    y = np.column_stack([padded[moves], padded[moves + 1]]).ravel()
    return np.column_stack([np.repeat(x[moves], 2), y]) if len(moves) else np.array([[x[0], 0]])


def _outlines(
    ax: Axes, layers: list[pd.DataFrame], total: pd.DataFrame, count: int
) -> list[np.ndarray]:
    """Two thirds of each of `count` columns show its highest level, and one third its lowest.

    A fill has no pen, so a peak that lasts a microsecond would otherwise have no ink.
    """
    scale, times = ax.xaxis.get_transform(), total["time_s"].to_numpy()
    start, end = scale.transform(np.sort(ax.get_xlim()))
    edges = scale.inverted().transform(start + (end - start) * (np.arange(count + 1) / count))
    entering, floor, _ = _envelope(total, edges)
    rising, covered = np.diff(entering) > 0, np.zeros(count, bool)
    turns = edges[:-1] + np.diff(edges) * np.where(rising, 1, 2) / 3
    x = np.clip(np.append(np.column_stack([edges[:-1], turns]), edges[-1]), times[0], times[-1])
    outlines = []
    for rows in reversed(layers):
        _, low, high = _envelope(rows, edges)
        # The layers need not be lowest at one instant, so the uppermost takes the total's lowest.
        low, covered = np.where((high != 0) & ~covered, floor, low), covered | (high != 0)
        outlines.append(_outline(x, np.where(rising, [low, high], [high, low]).T.ravel()))
    return outlines[::-1]


def _draw_stack(
    canvas: Canvas, computed: Computed, layers: list[pd.DataFrame], total: pd.DataFrame
) -> None:
    """Each layer is filled down to zero, and the ones under it are painted over that."""
    ax, count = canvas.ax, curves.columns(canvas.width_in)
    canvas.apply_axes()  # the columns follow the final limits and scale
    outlines = _outlines(ax, layers, total, count)
    as_image = sum(map(len, outlines)) > MOST_CORNERS
    if as_image and (canvas.width_in - _MARGIN_IN) * _IMAGE_DPI < 1.5 * count:
        outlines = _outlines(ax, layers, total, count // 2)  # so that each peak gets a whole dot
    for number, (rows, outline) in enumerate(zip(layers, outlines, strict=True)):
        look = canvas.look(key := rows["series"].iloc[0])
        area = Polygon(outline, zorder=1 - 0.4 * number / len(layers), **fill_style(look))
        area.set(rasterized=as_image, antialiased=not as_image, snap=False)
        if as_image and len(layers) > len(figstyle.looks()):
            area.set_hatch("")  # looks repeat by now, and hatches would double the image's size
        ax.add_artist(area)
        _name(canvas, computed, key, area)


def _draw_curve(
    canvas: Canvas, computed: Computed, key: str, rows: pd.DataFrame, options: Options
) -> None:
    look, (time, level) = canvas.look(key), _steps(rows, "bytes")
    alone = not computed.series[key] and "color" not in look.declared
    style = {"color": "black" if alone else look.color, "linestyle": look.dense_linestyle}
    step = "default" if options.smooth else "steps-post"
    width = max(0.5, rcParams["lines.linewidth"] * (0.5 if alone else 0.7))
    (line,) = canvas.ax.plot(time, level, drawstyle=step, linewidth=width, marker="", **style)
    _name(canvas, computed, key, line)
    if options.reserved and not canvas.entries:
        canvas.legend(line, "In use")
    if options.smooth:
        words = f"Averaged over {figstyle.format_seconds(options.smooth)}"
        canvas.legend(Patch(visible=False), words, last=True)
    if options.markers:
        change = np.diff(level, prepend=level[:1])
        for label, marker, chosen in (("Allocation", "^", change > 0), ("Free", "v", change < 0)):
            face = style["color"] if marker == "^" else "white"
            (marks,) = canvas.ax.plot(
                time[chosen], level[chosen], marker, color=style["color"], mfc=face, markersize=2.5
            )
            canvas.legend(marks, label, last=True)


def _is_only_panel(canvas: Canvas) -> bool:
    grid = canvas.ax.get_gridspec()
    return grid is not None and grid.get_geometry() == (1, 1)


def _draw_mark(
    canvas: Canvas, computed: Computed, role: str, rows: pd.DataFrame, options: Options
) -> None:
    ax, time, of = canvas.ax, rows["time_s"].to_numpy(), rows["_of"].iloc[0]
    several = len(computed.series) > 1 and of in computed.series
    color = canvas.look(of).color if several else "0.45"
    suffix = f" ({legend_label(canvas, of, computed.series[of])})" if several else ""
    across: dict[str, Any] = {"transform": ax.get_xaxis_transform()}
    handle: Any
    if role == "reserved":
        level = rows["bytes"].to_numpy(np.int64)
        (handle,) = ax.plot(
            time, level, drawstyle="steps-post", ls=":", lw=0.9, marker="", color=color
        )
        label = f"Reserved{suffix}"
    elif role == "average":
        level = rows["bytes"].to_numpy(np.int64)
        ink = {"color": color} if several else {"color": "black", "gapcolor": "white"}
        (handle,) = ax.plot(time, level, ls="--", lw=0.9, marker="", **ink)
        # Panels share one legend, so no single value can stand in it.
        value = figstyle.format_bytes(level[0], options.unit or "binary")
        alone = not several and _is_only_panel(canvas)
        label = f"Average ({value})" if alone else f"Average{suffix}"
    elif role == "iteration":
        # Over stacked areas and under curves.
        handle = ax.vlines(time, 0, 1, color="0.75", linewidth=0.5, zorder=1.2, **across)
        label = "Iteration start"
    else:
        (handle,) = ax.plot(
            time, [0.97] * len(time), "X", color="#b2182b", ms=5, mew=0, clip_on=False, **across
        )
        label = "Out of memory"
    canvas.legend(handle, label, last=True)
