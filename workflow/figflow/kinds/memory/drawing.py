"""How the `memory` kind draws its curves, areas and marks."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import figstyle
from figflow.lazy import mpl, np, pd
from figflow.marks.fills import Area
from figflow.marks.lines import Line, Segments
from figflow.marks.mark import Mark, Style, note
from figflow.page.canvas import Canvas
from figflow.page.names import size
from figflow.page.plot import FACETS, Plot
from figflow.stats import curves, stacks
from figflow.tables.result import Result
from figstyle import units

if TYPE_CHECKING:
    from figflow.kinds.memory import Options

MOST_CORNERS = 40_000  # about 250 kB as vectors; a busier stack becomes an image
_IMAGE_DPI, _MARGIN_IN = 600, 0.5


def _held(level: np.ndarray) -> slice:
    """From just before the first byte to the last free, so that idle jobs leave the axis alone."""
    used = np.flatnonzero(level)
    return slice(max(used[0] - 1, 0), used[-1] + 2) if len(used) else slice(0, 0)


def plot(canvas: Canvas, result: Result, options: Options) -> Plot:
    assert result.span
    drawn, span, layers = [], (result.span.start, result.span.end), list[Mark]()
    for (role, _), rows in result.frame.groupby(["_role", "series"], sort=False):
        if role in ("total", "reserved") or (role == "level" and not options.markers):
            kept = ["bytes", "top_bytes"] if options.stacked and role == "level" else ["bytes"]
            heights = [rows[name].to_numpy(np.int64) for name in kept]
            rows = rows.iloc[canvas.reduce(rows["time_s"].to_numpy(), heights, span)]
        drawn.append((role, rows))
    least, most = (int(value) for value in result.frame["bytes"].agg(["min", "max"]))
    room = 1.15 if any(role == "oom" for role, _ in drawn) else 1.05
    share = FACETS if result.y.name == "bytes" else None  # a host's is of another size
    y = canvas.values(options.unit, limits=(min(0, least), max(most, 1) * room), share=share)
    x = canvas.along(unit=options.time_unit)
    for role, rows in drawn:
        if role == "total":
            levels = [rows for role, rows in drawn if role == "level"]
            layers += _stack(canvas, levels, rows, canvas.view(Plot([], x, y)))
        elif role != "level":
            layers.append(_mark(canvas, role, rows, options))
        elif not options.stacked:
            layers += _curve(canvas, rows, options)
    return Plot(layers, x, y, pd.concat([rows for _, rows in drawn]))


def _stack(
    canvas: Canvas, layers: list[pd.DataFrame], total: pd.DataFrame, view: Any
) -> Iterator[Mark]:
    """Each layer is filled down to zero, and the ones under it are painted over that."""
    count = curves.columns(canvas.width_in)
    across = np.column_stack([np.arange(count + 1) / count, np.zeros(count + 1)])
    edges = np.sort(view.inverted().transform(across)[:, 0])
    outlines = stacks.outlines(layers, total, edges)
    as_image = sum(map(len, outlines)) > MOST_CORNERS
    if as_image and (canvas.width_in - _MARGIN_IN) * _IMAGE_DPI < 1.5 * count:
        outlines = stacks.outlines(layers, total, edges[::2])  # so that each peak gets a whole dot
    for number, (rows, outline) in enumerate(zip(layers, outlines, strict=True)):
        style = canvas.fill(key := rows["series"].iloc[0]) | {
            "zorder": 1 - 0.4 * number / len(layers)
        }
        style |= {"rasterized": as_image, "antialiased": not as_image}
        if as_image and len(layers) > len(figstyle.looks()):
            style["hatch"] = ""  # looks repeat by now, and hatches would double the image's size
        yield Area({"x": outline[:, 0], "y": outline[:, 1]}, style, canvas.entry(key))


def _curve(canvas: Canvas, rows: pd.DataFrame, options: Options) -> Iterator[Mark]:
    key, held = rows["series"].iloc[0], _held(rows["bytes"].to_numpy(np.int64))
    time, level = rows["time_s"].to_numpy(copy=True)[held], rows["bytes"].to_numpy(np.int64)[held]
    if len(time) > 1 and level[0] == 0:
        time[0] = time[1]
    look = canvas.looks[key]
    alone = not canvas.result.series[key].values and "color" not in look.declared
    style = look.pen(dense=True) | ({"color": "black"} if alone else {})
    style["linewidth"] = max(0.5, mpl.rcParams["lines.linewidth"] * (0.5 if alone else 0.7))
    style["drawstyle"] = "default" if options.smooth else "steps-post"
    yield Line({"x": time, "y": level}, style, canvas.entry(key) or "In use" * options.reserved)
    if options.smooth:
        yield note(f"Averaged over {units.format_seconds(options.smooth)}")
    if options.markers:
        change = np.diff(level, prepend=level[:1])
        dots = {"color": style["color"], "markersize": 2.5, "linestyle": ""}
        for label, own, chosen in (
            ("Allocation", {"marker": "^"}, change > 0),
            ("Free", {"marker": "v", "mfc": "white"}, change < 0),
        ):
            yield Line({"x": time[chosen], "y": level[chosen]}, dots | own, label, role="note")


def _mark(canvas: Canvas, role: str, rows: pd.DataFrame, options: Options) -> Mark:
    time, of = rows["time_s"].to_numpy(), rows["_of"].iloc[0]
    if role == "iteration":  # over stacked areas and under curves
        style: Style = {"color": "0.75", "linewidth": 0.5, "zorder": 1.2}
        ends = {"x": time, "x2": time, "y": 0, "y2": 1}
        return Segments(ends, style, "Iteration start", role="note", shares="y")
    if role == "oom":
        style = {
            "marker": "X",
            "color": "#b2182b",
            "ms": 5,
            "mew": 0,
            "linestyle": "",
            "clip_on": False,
        }
        return Line({"x": time, "y": 0.97}, style, "Out of memory", role="note", shares="y")
    several = len(canvas.result.series) > 1 and of in canvas.result.series
    suffix, level = f" ({canvas.label(of)})" if several else "", rows["bytes"].to_numpy(np.int64)
    style = {"color": canvas.looks[of].color if several else "0.45", "linewidth": 0.9}
    if role == "reserved":
        style |= {"drawstyle": "steps-post", "linestyle": ":"}
    else:
        style |= {"linestyle": "--"} | ({} if several else {"color": "black", "gapcolor": "white"})
        if not several and canvas.alone:  # panels share one legend, where no one value can stand
            suffix = f" ({size(level[0], options.unit)})"
    return Line({"x": time, "y": level}, style, role.capitalize() + suffix, role="note")
