"""Lines through the rows of any table."""

from __future__ import annotations

from pydantic import Field

from figflow.lazy import np, pd
from figflow.marks.fills import interval
from figflow.marks.lines import Line, unit_line
from figflow.marks.mark import Mark
from figflow.page.canvas import Canvas
from figflow.page.plot import Plot
from figflow.spec.base import Texts
from figflow.spec.panels import (
    Error,
    Estimate,
    Estimated,
    Timed,
)
from figflow.stats import baselines, estimates, samples
from figflow.tables import long
from figflow.tables.result import Result, Span
from figflow.tables.selection import Selection

MOST_MARKERS = 30
MOST_DASHED = 300  # dashes are lost on a curve with more points
MOST_RESAMPLED = 20_000  # points; the bootstrap takes about a second for these


class Options(Estimated, Timed):
    """Lines through a table's rows. CSV: `series, x, y, low, high`."""

    x: str = "time"
    """The column along the bottom. `time` shares its axis with memory and timeline panels."""
    y: Texts = Field(min_length=1)
    """The column to draw, or several in one unit."""
    estimate: Estimate | None = None
    """What stands for rows with the same `x`. The default is `mean`; over time, every row."""
    error: Error | None = None
    """The band around a mean or median: `ci` (95%, the default), `sd`, `se`, `range` or `none`."""


def table(data: Selection, options: Options) -> str:
    return data.table_with([options.x, *options.y])


def _in_order(frame: pd.DataFrame) -> tuple[pd.DataFrame, int]:
    """The rows by series and x, and how many repeat the x before them."""
    codes, x = frame["series"].cat.codes.to_numpy(), frame["x"].to_numpy()
    steps = np.diff(codes)
    if not ((steps > 0) | ((steps == 0) & (x[1:] >= x[:-1]))).all():
        order = np.lexsort((x, codes))
        frame, codes, x = frame.iloc[order], codes[order], x[order]
    return frame, int(np.count_nonzero((codes[1:] == codes[:-1]) & (x[1:] == x[:-1])))


def compute(data: Selection, options: Options) -> Result:
    rows = long.select(data, options.x, options.y, options.by)
    result, kind = rows.result, rows.frame["x"].dtype
    named = pd.api.types.is_string_dtype(kind) or pd.api.types.is_bool_dtype(kind)
    if named:
        long.categorical_x(data, rows)
    else:
        long.numeric_x(data, rows)
    frame, repeats = _in_order(rows.frame.dropna(subset="y"))
    if repeats and (not result.span or options.estimate or options.error or options.normalize):
        error = options.error or "ci"
        if options.error is None and min(repeats, len(frame) - repeats) > MOST_RESAMPLED:
            error = "range"
            result.notes.append("with so many points, the band is their range; `error` changes it")
        rows.frame = frame
        frame = estimates.points(rows, options.estimate or "mean", error).drop(columns="count")
    else:
        frame = frame.assign(low=np.nan, high=np.nan)
        mixed = [c for c in (*data.run_columns(), "device", "rank") if c in rows.others]
        if repeats and (mixed := [c for c in mixed if rows.others[c].nunique() > 1]):
            result.notes.append(f"one line joins rows of every {mixed[0]}; add it to `by`")
    frame = baselines.normalize(frame, result, options.normalize, ["y", "low", "high"])
    samples.describe(frame, result)
    result.frame = long.name_x(frame, result.x) if named else frame
    result.pointed = True
    return result


def draw(canvas: Canvas, result: Result, options: Options) -> Plot:
    frame, layers, drawn = result.frame, list[Mark](), []
    along = "_place" if result.x.order else "x"
    span = result.span or Span(frame[along].min(), frame[along].max())
    for key, rows in frame.groupby("series", observed=True):
        band = ["low", "high"] if rows["low"].notna().any() else []
        dense, look = len(rows) > MOST_DASHED, canvas.looks[key]
        marked = len(rows) <= MOST_MARKERS or "marker" in look.declared
        values = [rows[name].to_numpy() for name in ("y", *band)]
        rows = rows.iloc[canvas.reduce(rows[along].to_numpy(float), values, (span.start, span.end))]
        drawn.append(rows)
        rows = rows.assign(x=rows[along], **{end: rows[end].fillna(rows["y"]) for end in band})
        style = look.pen(dense=dense) | {"marker": look.marker if marked else ""}
        style |= {"linewidth": 0.7} if dense else {}
        style |= {"markevery": 0.1} if marked and len(rows) > MOST_MARKERS else {}
        layers.append(Line(rows.dropna(subset="y"), style, canvas.entry(key)))
        layers += [interval(rows, look.color)] * bool(band)
    layers += [unit_line()] * bool(result.baseline)
    from_zero = result.y.unit in ("B", "%") and frame["y"].min() >= 0
    y = canvas.values(options.unit, limits=(0 if from_zero else None, None))
    x = canvas.along(frame["x"], options.time_unit)
    return Plot(layers, x, y, pd.concat(drawn).astype({"series": str}))
