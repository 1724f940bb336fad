"""A marker for each row of any table."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Any

from figflow.kinds import Computed, _categories, _plain
from figflow.lazy import np, pd
from figflow.spec.figures import Cosmetic

if TYPE_CHECKING:
    from figflow.kinds._canvas import Canvas
    from figflow.tables.selection import Selection

MOST_VECTORS = 5000
CELLS_PER_INCH = 150  # a cell is under half of a small marker's width
_SMALL_PT = 1.2


class Options(_plain.Plain):
    """A marker for each row. CSV: `series, x, y`."""

    x: str
    """The column along the bottom. `time` shares its axis with memory and timeline panels."""
    y: str
    """The column up the side."""
    time_unit: Annotated[str | None, Cosmetic] = None
    """`ms`, `s`, `min` or `h`, for an `x` in seconds."""


def table(data: Selection, options: Options) -> str:
    return data.table_with([options.x, options.y])


def compute(data: Selection, options: Options) -> Computed:
    rows = _plain.select(data, options.x, [options.y], options.by)
    result = rows.result
    _plain.numeric_x(rows)
    result.frame = rows.frame.dropna(subset="y")
    _plain.describe(result.frame, result)
    if rows.x == "time_s" and all(run.index["extent_s"] for run in data.runs):
        result.extra |= data.time_facts()
    return result


def _one_per_cell(canvas: Canvas, frame: pd.DataFrame) -> pd.DataFrame:
    """Of the markers that would print on one spot, the first; and always the extremes."""
    ax, points = canvas.ax, frame[["x", "y"]].to_numpy()
    ax.update_datalim(points)
    canvas.apply_axes()  # the cells follow the final scales and limits
    ax.autoscale_view()
    counts = (np.array([canvas.width_in, canvas.height_in]) * CELLS_PER_INCH).astype(int)
    shares = np.nan_to_num((ax.transScale + ax.transLimits).transform(points), nan=-1)
    cells = np.floor(np.clip(shares * counts, -1, counts)).astype(np.int64) + 1
    codes = frame["series"].cat.codes.to_numpy(np.int64)
    spots = (codes * (counts[0] + 2) + cells[:, 0]) * (counts[1] + 2) + cells[:, 1]
    keep = ~pd.Series(spots).duplicated().to_numpy()
    keep[[*points.argmin(axis=0), *points.argmax(axis=0)]] = True
    return frame[keep]


def draw(canvas: Canvas, computed: Computed, options: Options) -> pd.DataFrame:
    import seaborn
    from matplotlib import rcParams
    from matplotlib.lines import Line2D

    ax, frame, extra = canvas.ax, computed.frame, computed.extra
    _plain.label_x(canvas, computed, options.time_unit, options.axes)
    _plain.label_values(canvas, ax.yaxis, extra, options.unit)
    size_pt = rcParams["lines.markersize"] * (1 if len(frame) <= 500 else 0.6)
    style: dict[str, Any] = {"linewidth": 0}
    if len(frame) > MOST_VECTORS:
        # Smoothed edges would multiply the size of the image, and cannot be seen at 600 dpi.
        frame, size_pt = _one_per_cell(canvas, frame), _SMALL_PT
        style |= {"rasterized": True, "antialiased": False}
    for key, rows in frame.groupby("series", observed=True):
        look = canvas.look(key)
        filled = Line2D([], [], marker=look.marker).get_marker() in Line2D.filled_markers
        own = {"color": look.color, "marker": look.marker}
        x, y = rows["x"].to_numpy(), rows["y"].to_numpy()
        edge = {} if filled else {"linewidth": 0.6}
        # With a single size matplotlib stamps one marker, which it always smooths.
        area = np.full(len(x), size_pt**2) if "rasterized" in style else size_pt**2
        seaborn.scatterplot(x=x, y=y, s=area, ax=ax, **own, **style | edge)
        handle = Line2D([], [], linestyle="none", **own)
        _categories.add_legend(canvas, computed, key, handle, options.label)
    canvas.same_y = True
    return frame.astype({"series": str})
