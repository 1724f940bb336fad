"""A marker for each row of any table."""

from __future__ import annotations

from typing import Any

from figflow.lazy import mpl, np, pd
from figflow.marks.lines import Line, Points
from figflow.marks.mark import Mark
from figflow.page.canvas import Canvas
from figflow.page.plot import Plot
from figflow.spec.panels import (
    Marker,
    Plain,
    Size,
    Styled,
    Timed,
)
from figflow.stats import samples
from figflow.tables import long
from figflow.tables.result import Result
from figflow.tables.selection import Selection

MOST_VECTORS = 5000
CELLS_PER_INCH = 150  # a cell is under half of a small marker's width
_SMALL_PT = 1.2


class Options(Plain, Timed, Styled):
    """A marker for each row. CSV: `series, x, y`."""

    x: str
    """The column along the bottom. `time` shares its axis with memory and timeline panels."""
    y: str
    """The column up the side."""
    marker: Marker = None
    size: Size = None


def table(data: Selection, options: Options) -> str:
    return data.table_with([options.x, options.y])


def compute(data: Selection, options: Options) -> Result:
    rows = long.select(data, options.x, [options.y], options.by)
    result = rows.result
    long.numeric_x(rows)
    long.finite(rows)
    long.missing(result, int(rows.frame["y"].isna().sum()), len(rows.frame), rows.named[0])
    rows.trace()
    result.frame = rows.frame.dropna(subset="y")
    samples.describe(result.frame, result)
    return result


def _one_per_cell(canvas: Canvas, frame: pd.DataFrame, x: Any, y: Any) -> pd.DataFrame:
    """Of the markers that would print on one spot, the first; and always the extremes."""
    points = frame[["x", "y"]].to_numpy()
    extremes = [*points.argmin(axis=0), *points.argmax(axis=0)]
    least = np.where(points > 0, points, np.inf).argmin(axis=0)  # where a log scale ends
    view = canvas.view(Plot([Line(frame.iloc[[*extremes, *least]])], x, y))
    counts = (np.array([canvas.width_in, canvas.height_in]) * CELLS_PER_INCH).astype(int)
    shares = np.nan_to_num(view.transform(points), nan=-1)
    cells = np.floor(np.clip(shares * counts, -1, counts)).astype(np.int64) + 1
    codes = frame["series"].cat.codes.to_numpy(np.int64)
    spots = (codes * (counts[0] + 2) + cells[:, 0]) * (counts[1] + 2) + cells[:, 1]
    keep = ~pd.Series(spots).duplicated().to_numpy()
    keep[extremes] = True
    return frame[keep]


def draw(canvas: Canvas, result: Result, options: Options) -> Plot:
    frame, layers = result.frame, list[Mark]()
    x, y = canvas.along(frame["x"], options.time_unit), canvas.values(options.unit)
    style = {"markersize": mpl.rcParams["lines.markersize"] * (1 if len(frame) <= 500 else 0.6)}
    if len(frame) > MOST_VECTORS:
        # Smoothed edges would multiply the size of the image, and cannot be seen at 600 dpi.
        style = {"markersize": _SMALL_PT, "rasterized": True, "antialiased": False}
        frame = _one_per_cell(canvas, frame, x, y)
    for key, rows in frame.groupby("series", observed=True):
        layers.append(Points(rows, style | canvas.looks[key].point(), canvas.entry(key)))
    return Plot(layers, x, y, canvas.dated(frame.astype({"series": str})))
