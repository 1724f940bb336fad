"""Lines through the rows of any table."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Any, Self

from pydantic import Field, model_validator

from figflow.kinds import Computed, _categories, _estimates, _plain
from figflow.lazy import np, pd
from figflow.spec.base import Texts
from figflow.spec.figures import Cosmetic

if TYPE_CHECKING:
    from figflow.kinds._canvas import Canvas
    from figflow.tables.selection import Selection

TIME = "time_s"
MOST_MARKERS = 30
MOST_DASHED = 300  # dashes are lost on a curve with more points
MOST_RESAMPLED = 20_000  # points; the bootstrap takes about a second for these


class Options(_plain.Normalized):
    """Lines through a table's rows. CSV: `series, x, y, low, high`."""

    x: str = "time"
    """The column along the bottom. `time` shares its axis with memory and timeline panels."""
    y: Texts = Field(min_length=1)
    """The column to draw, or several in one unit."""
    estimate: _estimates.Estimate | None = None
    """What stands for rows with the same `x`. The default is `mean`; over time, every row."""
    error: _estimates.Error | None = None
    """The band around a mean or median: `ci` (95%, the default), `sd`, `se`, `range` or `none`."""
    time_unit: Annotated[str | None, Cosmetic] = None
    """`ms`, `s`, `min` or `h`, for an `x` in seconds."""

    @model_validator(mode="after")
    def _compatible(self) -> Self:
        _estimates.check_error(self.estimate, self.error)
        return self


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


def compute(data: Selection, options: Options) -> Computed:
    rows = _plain.select(data, options.x, options.y, options.by)
    result, kind = rows.result, rows.frame["x"].dtype
    named = pd.api.types.is_string_dtype(kind) or pd.api.types.is_bool_dtype(kind)
    if named:
        _plain.categorical_x(data, rows)
    else:
        _plain.numeric_x(rows)
    timed = rows.x == TIME and all(run.index["extent_s"] for run in data.runs)
    if timed:
        result.extra |= data.time_facts()
    frame, repeats = _in_order(rows.frame.dropna(subset="y"))
    if repeats and (not timed or options.estimate or options.error or options.normalize):
        error = options.error or "ci"
        if options.error is None and min(repeats, len(frame) - repeats) > MOST_RESAMPLED:
            error = "range"
            result.notes.append("with so many points, the band is their range; `error` changes it")
        rows.frame = frame
        frame = _plain.points(rows, options.estimate or "mean", error).drop(columns="count")
    else:
        frame = frame.assign(low=np.nan, high=np.nan)
        mixed = [c for c in (*data.run_columns(), "device", "rank") if c in rows.others]
        if repeats and (mixed := [c for c in mixed if rows.others[c].nunique() > 1]):
            result.notes.append(f"one line joins rows of every {mixed[0]}; add it to `by`")
    frame = _plain.normalize(frame, rows, options.normalize, ["y", "low", "high"])
    _plain.describe(frame, result)
    result.frame = _plain.name_x(frame, result) if named else frame
    return result


def draw(canvas: Canvas, computed: Computed, options: Options) -> pd.DataFrame:
    import seaborn

    ax, frame, extra, drawn = canvas.ax, computed.frame, computed.extra, []
    along = "_place" if "categories" in extra else "x"
    span = extra.get("span_s") or (frame[along].min(), frame[along].max())
    for key, rows in frame.groupby("series", observed=True):
        band = ["low", "high"] if rows["low"].notna().any() else []
        dense, look = len(rows) > MOST_DASHED, canvas.look(key)
        marked = len(rows) <= MOST_MARKERS or "marker" in look.declared
        values = [rows[name].to_numpy() for name in ("y", *band)]
        rows = rows.iloc[canvas.reduce(rows[along].to_numpy(float), values, tuple(span))]
        x, before = rows[along].to_numpy(float), len(ax.lines)
        style: dict[str, Any] = {"color": look.color, "marker": look.marker if marked else ""}
        style |= {"linestyle": look.dense_linestyle if dense else look.linestyle}
        style |= {"linewidth": 0.7} if dense else {}
        style |= {"markevery": 0.1} if marked and len(rows) > MOST_MARKERS else {}
        style |= {"markeredgecolor": look.color, "markeredgewidth": 0.6}
        seaborn.lineplot(x=x, y=rows["y"].to_numpy(), estimator=None, sort=False, ax=ax, **style)
        if band:
            low, high = (rows[end].fillna(rows["y"]) for end in band)
            ax.fill_between(x, low, high, color=look.color, alpha=0.2, linewidth=0, hatch=None)
        for line in ax.lines[before:]:
            _categories.add_legend(canvas, computed, key, line, options.label)
        drawn.append(rows)
    if "categories" in extra:
        _plain.label_categories(canvas, ax.xaxis, extra["x"], extra["categories"])
    else:
        _plain.label_x(canvas, computed, options.time_unit, options.axes)
    _plain.label_values(canvas, ax.yaxis, extra, options.unit)
    from_zero = extra["y"].endswith(("bytes", "_percent"))
    if "baseline" in extra:
        _categories.unit_line(canvas, named=False)
    elif from_zero and "yscale" not in options.axes and frame["y"].min() >= 0:
        ax.update_datalim([(span[0], 0)], updatex=False)
        ax.autoscale_view(scalex=False)
        ax.set_ylim(bottom=0)
    canvas.same_y = True
    return pd.concat(drawn).astype({"series": str})
