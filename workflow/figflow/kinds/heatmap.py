"""A value for each pair of two settings, as a grid of colours."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field

from figflow.errors import FigflowError, suggest
from figflow.kinds import Computed, _categories, _estimates, _plain
from figflow.lazy import np
from figflow.spec.base import Scalar
from figflow.spec.figures import Cosmetic, Panel

if TYPE_CHECKING:
    from figflow.kinds._canvas import Canvas
    from figflow.tables.selection import Selection

MOST_VECTORS = 2500
_BAR_PT = 45  # the width of the colour bar with its labels


class Options(Panel):
    """A coloured cell for each pair, on one scale in all facets. CSV: `x, y, value, count`."""

    x: str
    """The column of categories along the bottom."""
    y: str
    """The column of categories down the side."""
    value: str
    """The column that sets the colour."""
    estimate: _estimates.Estimate = "mean"
    """What stands for the rows of one cell."""
    normalize: dict[str, Scalar] = Field(default={})
    """Divide by the baseline that has these values of `x` or `y`, as in `{policy: fifo}`."""
    colormap: Annotated[str, Cosmetic] = "cividis"
    """A matplotlib colour map."""
    annotate: Annotated[bool | None, Cosmetic] = None
    """Write each value in its cell. The default is to do so if they all fit."""
    unit: Annotated[str | None, Cosmetic] = None
    """The unit to show seconds or bytes in, such as `ms` or `GB`."""


def table(data: Selection, options: Options) -> str:
    return data.table_with([options.x, options.y, options.value])


def compute(data: Selection, options: Options) -> Computed:
    side = data.column(table(data, options), options.y, "y")
    rows = _plain.select(data, options.x, [options.value], [side], "value")
    result = rows.result
    _categories.check_count(len(result.series), "y", side)
    _plain.categorical_x(data, rows)
    frame = _plain.points(rows, options.estimate, "none")
    frame = _plain.normalize(frame, rows, options.normalize, ["y"])
    _plain.describe(frame, result)
    result.extra |= {"side": side, "rows": [values[side] for values in result.series.values()]}
    frame = _plain.name_x(frame, result).rename(columns={"y": "value"})
    frame = frame.assign(y=frame["series"].astype(str), _row=frame["series"].cat.codes)
    result.frame, result.series = frame[["x", "y", "value", "count", "_place", "_row"]], {}
    return result


def _unit(top: float, extra: dict[str, Any], unit: str | None) -> tuple[str | None, float]:
    """The unit that cells and colour bar are both in, and its size."""
    import figstyle
    from figstyle.units import MEMORY, TIME

    column = "" if "baseline" in extra else extra["y"]
    try:
        if _categories.is_bytes(column):
            unit = figstyle.format_bytes(top, unit or "binary").split()[1]
            return unit, MEMORY.sizes[unit]
        if column.endswith("_s") and not column.endswith("_per_s"):
            unit = TIME.unit(unit or figstyle.format_seconds(top).split()[1])
            return unit, TIME.sizes[unit]
    except ValueError as error:
        raise FigflowError(f"unit: {error}") from None
    return unit, 1.0


def _cell_texts(grid: Any) -> Any:
    """The values to three digits."""
    whole = not np.nan_to_num(grid % 1).any()

    def text(value: float) -> str:
        if np.isnan(value):
            return ""
        return f"{value:.0f}" if whole or abs(value) >= 99.95 else f"{value:#.3g}"

    return np.vectorize(text, otypes=[object])(grid)


def draw(canvas: Canvas, computed: Computed, options: Options) -> None:
    import seaborn
    from matplotlib import colormaps, rcParams
    from matplotlib.font_manager import FontProperties

    if options.colormap not in colormaps:
        hint = suggest(options.colormap, colormaps)
        raise FigflowError(f"colormap: '{options.colormap}' is unknown. {hint}")
    ax, frame, extra = canvas.ax, computed.frame, computed.extra
    grid = np.full((len(extra["rows"]), len(extra["categories"])), np.nan)
    grid[frame["_row"], frame["_place"]] = frame["value"]
    sides = _categories.names(canvas, extra["side"], extra["rows"])
    taken_pt = _BAR_PT + max(map(_categories.text_width_pt, sides)) - 10
    size_pt = FontProperties(size=rcParams["xtick.labelsize"]).get_size_in_points()
    room_pt = (
        np.array([canvas.height_in, canvas.width_in]) * 72 - [32, 26 + taken_pt]
    ) / grid.shape
    values = np.concatenate([facet.frame["value"].to_numpy(float) for facet in canvas.facets])
    low, high = np.nanmin(values), np.nanmax(values)
    texts, (unit, size) = None, _unit(max(-low, high), extra, options.unit)
    if options.annotate or (options.annotate is None and room_pt.min() >= 1.2 * size_pt):
        texts = _cell_texts(grid / size)
        if not options.annotate and max(map(len, texts.flat)) * size_pt / 2 + 2 > room_pt[1]:
            texts = None
    seaborn.heatmap(
        grid,
        vmin=low,
        vmax=high,
        cmap=options.colormap,
        annot=texts,
        fmt="",
        annot_kws={"fontsize": size_pt},
        cbar=False,
        xticklabels=False,
        yticklabels=False,
        rasterized=grid.size > MOST_VECTORS,
        ax=ax,
    )
    if canvas.ends_row or computed is canvas.facets[-1]:
        bar = canvas.figure.colorbar(ax.collections[0], ax=ax, pad=0.02, aspect=18)
        bar.outline.set_visible(False)
        _plain.label_values(canvas, bar.ax.yaxis, extra, unit)
    bottom = _categories.names(canvas, extra["x"], extra["categories"])
    _categories.ticks(canvas, ax.xaxis, np.arange(len(bottom)) + 0.5, bottom, taken_pt)
    _categories.ticks(canvas, ax.yaxis, np.arange(len(sides)) + 0.5, sides)
    _categories.label_axis(canvas, ax.xaxis, extra["x"])
    _categories.label_axis(canvas, ax.yaxis, extra["side"])
    ax.set(xlim=(0, len(bottom)), ylim=(len(sides), 0))
