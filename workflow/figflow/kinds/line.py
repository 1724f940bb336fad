"""Lines through the rows of any table."""

from __future__ import annotations

from typing import Annotated

from pydantic import Field

from figflow.errors import FigflowError, listing
from figflow.lazy import np, pd
from figflow.marks.failures import above_lines
from figflow.marks.fills import interval
from figflow.marks.lines import Line, Whiskers, unit_line
from figflow.marks.mark import Mark, paler
from figflow.page.canvas import Canvas
from figflow.page.plot import Plot
from figflow.spec.base import Seconds, Texts
from figflow.spec.figures import Cosmetic
from figflow.spec.panels import (
    Dash,
    Error,
    Estimate,
    Estimated,
    Marker,
    Styled,
    Timed,
)
from figflow.stats import baselines, curves, estimates, failures, progress, repeats, samples
from figflow.stats.points import OK
from figflow.tables import long, series
from figflow.tables.result import Result, Span
from figflow.tables.selection import Selection

MOST_MARKERS = 30
MOST_DASHED = 300  # dashes are lost on a jagged curve with more points
MOST_TRAVEL = 3  # up and down, in its own heights, of a curve that is not jagged
MOST_RESAMPLED = 20_000  # points; the bootstrap takes about a second for these


class Options(Estimated, Timed, Styled):
    """Lines through a table's rows. CSV: `series, x, y, low, high`, and `count` where rows
    are pooled."""

    x: str = "time"
    """The column along the bottom. `time` shares its axis with memory and timeline panels."""
    y: Texts = Field(min_length=1)
    """The column to draw, or several in one unit."""
    estimate: Estimate | None = None
    """What stands for rows with the same `x`. The default is `mean`; over time, every row."""
    error: Error | None = None
    """The band around a mean or median: `ci` (95%, the default), `sd`, `se`, `range`, `iqr` or
    `none`."""
    along: str | None = None
    """A point for each value of this column, joined in its order. `x` is then a mean too."""
    smooth: Annotated[Seconds, Field(gt=0)] | None = None
    """Draw the average over this much of `x`, with the curve itself faint behind it. The CSV has
    that as `raw`."""
    gaps: bool | None = None
    """`true` breaks the line at rows that have no value, and `false` joins their neighbours."""
    colormap: Annotated[str | None, Cosmetic] = None
    """Colour the series along this matplotlib colour map, for a `by` whose values have an order."""
    bands: Annotated[bool, Cosmetic] = True
    """`false` draws the intervals as whiskers."""
    dash: Dash = None
    marker: Marker = None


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


def _pooled(rows: long.Rows, options: Options, repeated: int) -> pd.DataFrame:
    estimate, error = options.estimate or "mean", options.error or "ci"
    runs, numeric = estimates.prepare(rows, estimate, options.per), not rows.result.x.order
    if numeric and not options.per:
        progress.restarts(rows, options.estimate)
    if estimate == "last":
        estimates.latest(rows)
    if numeric and not (options.estimate or options.along):
        repeats.check_ready_cdf(rows)
    rows.trace()
    if numeric and estimate not in ("sum", "count") and not options.along:
        progress.common_grid(rows, list(runs))
    if options.error is None and min(repeated, len(rows.frame) - repeated) > MOST_RESAMPLED:
        error = "range"
        rows.result.notes.append("with so many points, the band is their range; `error` changes it")
    frame = estimates.estimated(rows, estimate, error, options.per)
    progress.check_even(rows, frame, runs)
    return frame


def _points(rows: long.Rows, options: Options) -> pd.DataFrame:
    if options.bounds:
        return estimates.bounded(rows, options.bounds).drop(columns="count")
    frame, repeated = _in_order(rows.frame)
    asked = options.estimate or options.error or options.per or options.normalize or options.speedup
    apart = [name for name in repeats.run_columns(rows) if name not in rows.named]
    several = any(rows.column(name).nunique() > 1 for name in apart)
    stepped = not rows.result.span and frame is not rows.frame
    if (
        several
        or stepped
        or options.estimate == "count"
        or (repeated and (asked or not rows.result.span))
    ):
        frame = _pooled(rows, options, repeated)
        return frame if (frame["count"] > 1).any() else frame.drop(columns="count")
    if repeated:  # over time, a line goes through every row
        repeats.check_pooled(rows, rows.frame["series"].cat.codes.to_numpy(), "one line")
    long.finite(rows)
    rows.trace()
    rows.result.account.runs = 1, 1
    frame = frame[~np.isinf(frame["y"])]
    none = pd.Series(np.broadcast_to(np.nan, len(frame)), frame.index, copy=False)  # of no size
    return frame.assign(low=none, high=none)


def _without_gaps(frame: pd.DataFrame, rows: long.Rows, gaps: bool | None) -> pd.DataFrame:
    if gaps or not (empty := frame["y"].isna() & (frame.get("status", OK) == OK)).any():
        return frame
    # A column that is mostly empty was logged less often than the others.
    bridged = empty & (empty.groupby(frame["series"], observed=True).transform("mean") < 0.5)
    known = set(frame["series"][~empty].unique())
    if lost := [key for key in frame["series"][empty].unique() if key not in known]:
        problem = f"{listing(lost)} has no {rows.named[0]} at all, and is not drawn"
        rows.result.doubt("missing-values", problem, "If that is meant, leave it out with `where`.")
    if gaps is None:
        remedy = "Write `gaps: true` to break the line there, or `gaps: false` to join it."
        long.missing(rows.result, int(bridged.sum()), len(frame), rows.named[0], remedy)
    return frame[~empty]


def compute(data: Selection, options: Options) -> Result:
    rows = long.select(data, options.along or options.x, options.y, options.by)
    result, kind = rows.result, rows.frame["x"].dtype
    named = pd.api.types.is_string_dtype(kind) or pd.api.types.is_bool_dtype(kind)
    if named:
        long.categorical_x(rows)
    else:
        long.numeric_x(rows)
    failed = failures.find(rows)
    if options.along:
        rows.named.append(x := data.column(table(data, options), options.x, "x"))
        across = series.numbers(rows.column(x).to_frame(), x, "x").where(rows.frame["y"].notna())
        across = across.groupby([rows.frame["series"], rows.frame["x"]], observed=True).mean()
    frame = _without_gaps(failures.label(_points(rows, options), failed), rows, options.gaps)
    del rows  # a large table's other columns are no longer needed
    frame = baselines.relative(frame, result, options)
    samples.describe(frame, result)
    for key, own in series.divided(frame[["series", "y"]]):
        if (known := own["y"].notna().to_numpy()[::-1]).any():
            last = float(own["y"].iloc[-1 - known.argmax()])
            result.describe(str(key), {"last": last}, result.y.unit)
    failures.describe(frame, result)
    if options.smooth:
        if named or options.along:
            raise FigflowError("smooth: it needs an `x` of numbers, and no `along`")
        parts = [own for _, own in series.divided(frame)]
        means = [
            curves.smoothed(own["x"].to_numpy(), own["y"].to_numpy(), options.smooth)
            for own in parts
        ]
        frame = frame.assign(y=np.concatenate(means), raw=frame["y"])
        if all(options.smooth < 2 * own["x"].diff().min() for own in parts):
            result.notes.append(f"smooth: {options.smooth:g} of {result.x.name} spans one point")
        result.account.method.append(f"the line is the average over {options.smooth:g} of x")
    places = pd.MultiIndex.from_frame(frame[["series", "x"]]) if options.along else None
    result.frame, result.pointed = long.name_x(frame, result.x) if named else frame, True
    if options.along:
        result.frame = result.frame.assign(along=result.frame["x"], x=across[places].to_numpy())
        result.x, result.span = data.record(x), None
    return result


def _is_jagged(y: np.ndarray) -> bool:
    steps = np.diff(y)
    return bool(len(y) > MOST_DASHED and np.abs(steps, out=steps).sum() > MOST_TRAVEL * np.ptp(y))


def draw(canvas: Canvas, result: Result, options: Options) -> Plot:
    frame, layers, drawn = result.frame, list[Mark](), []
    along = "_place" if result.x.order else "x"
    broken = options.gaps or "status" in frame  # a line stops at a failure
    span = result.span or Span(frame[along].min(), frame[along].max())
    for key, rows in series.divided(frame):
        band = ["low", "high"] if rows["low"].notna().any() else []
        dense, look = _is_jagged(rows["y"].dropna().to_numpy(float)), canvas.looks[key]
        marked = len(rows) <= MOST_MARKERS or "marker" in look.declared
        if not options.along:
            values = [rows[name].to_numpy() for name in ("y", *band, *["raw"] * ("raw" in rows))]
            values += [rows["y"].isna().to_numpy()] * bool(broken)
            rows = rows.iloc[
                canvas.reduce(rows[along].to_numpy(float), values, (span.start, span.end))
            ]
        drawn.append(rows)
        rows = rows.assign(x=rows[along], **{end: rows[end].fillna(rows["y"]) for end in band})
        style = look.pen(dense=dense) | {"marker": look.marker if marked else ""}
        style |= {"linewidth": 0.7} if dense else {}
        style |= {"markevery": 0.1} if marked and len(rows) > MOST_MARKERS else {}
        if options.smooth:
            faint = {"color": paler(look.color, 0.7), "linewidth": 0.5, "zorder": 1.8}
            layers.append(Line(rows.assign(y=rows["raw"]), faint))
            style |= {"linewidth": 1, "marker": ""}
        layers.append(Line(rows if broken else rows.dropna(subset="y"), style, canvas.entry(key)))
        spread = Whiskers(rows, {"ecolor": look.color, "capsize": 1.2})
        layers += [interval(rows, look.color) if options.bands else spread] * bool(band)
    layers += [unit_line()] * bool(result.baseline)
    from_zero = result.y.unit in ("B", "%") and frame["y"].min() >= 0
    y = canvas.values(options.unit, limits=(0 if from_zero else None, None))
    x = canvas.along(frame["x"], options.time_unit)
    if "status" in frame and len(failed := frame[frame["status"] != OK]):
        looks = {k: {"color": v.color, "marker": v.marker} for k, v in canvas.looks.items()}
        strip, y.reserve = above_lines(
            failed.assign(_place=failed[along], _mark=""), looks, canvas.height_in
        )
        layers += strip
    return Plot(layers, x, y, canvas.dated(pd.concat(drawn).astype({"series": str})))
