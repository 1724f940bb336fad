"""Grouped or stacked bars from any table."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Self

from pydantic import Field, model_validator

from figflow.kinds import Computed, _categories, _estimates, _plain, _series
from figflow.spec.base import Texts
from figflow.spec.figures import Cosmetic
from figflow.tables.values import key_of

if TYPE_CHECKING:
    from figflow.kinds._canvas import Canvas
    from figflow.tables.selection import Selection


class Options(_plain.Normalized):
    """Bars from zero. CSV: `series, x, y, low, high, count`, and `bottom` when stacked."""

    x: str
    """The column of categories, also when the bars are horizontal."""
    y: Texts = Field(min_length=1)
    """The column of values, or several in one unit."""
    estimate: _estimates.Estimate = "mean"
    """What stands for the rows of one bar."""
    error: _estimates.Error | None = None
    """The whisker on a mean or median: `ci` (95%), `sd`, `se`, `range` or `none`. The default is
    `ci`, and `none` when stacked."""
    stacked: bool = False
    """Put the series on top of one another."""
    horizontal: Annotated[bool, Cosmetic] = False
    """Draw the bars from left to right."""

    @model_validator(mode="after")
    def _compatible(self) -> Self:
        _estimates.check_error(self.estimate, self.error)
        return self


def table(data: Selection, options: Options) -> str:
    return data.table_with([options.x, *options.y])


def compute(data: Selection, options: Options) -> Computed:
    rows = _plain.select(data, options.x, options.y, options.by)
    result = rows.result
    _plain.categorical_x(data, rows)
    error = options.error or ("none" if options.stacked else "ci")
    frame = _plain.points(rows, options.estimate, error)
    ends = ["y", "low", "high"]
    frame = _plain.normalize(frame, rows, options.normalize, ends, stacked=options.stacked)
    if options.stacked:  # negative values stack downwards
        heights = frame["y"].fillna(0)
        stacks = [frame["x"], heights < 0]
        frame["bottom"] = heights.groupby(stacks).cumsum().groupby(stacks).shift(fill_value=0)
    _plain.describe(frame, result)
    if len(result.series) == 1:  # then the bars are what a paper compares
        whole = {} if options.normalize else dict(list(rows.frame.groupby("x")["y"]))
        for place, y in zip(frame["x"], frame["y"], strict=True):
            key = key_of([result.extra["categories"][place]])
            result.stats.setdefault(key, _series.statistics(whole.get(place, [y])))
    result.frame = _plain.name_x(frame, result).astype({"series": str})
    return result


def draw(canvas: Canvas, computed: Computed, options: Options) -> None:
    from matplotlib.patches import Patch

    ax, frame, extra, flat = canvas.ax, computed.frame, computed.extra, options.horizontal
    if options.stacked:
        frame, width = frame.assign(_at=frame["_place"]), 0.7
    else:
        centres, width = _categories.dodge(frame, list(computed.series))
        frame = frame.assign(_at=centres, bottom=0.0)
    for key, rows in frame.groupby("series", sort=False):
        style = _categories.fill(canvas, canvas.look(key), len(computed.series))
        rows = rows.dropna(subset="y")
        for bar in (ax.barh if flat else ax.bar)(
            rows["_at"], rows["y"], width * 0.94, rows["bottom"], **style
        ):
            (bar.sticky_edges.x if flat else bar.sticky_edges.y)[:] = [0]
        low, high = (rows["bottom"] + rows[end] for end in ("low", "high"))
        _categories.whiskers(ax, rows["_at"], low, high, style, horizontal=flat)
        _categories.add_legend(canvas, computed, key, Patch(**style), options.label)
    _categories.mark_gaps(ax, frame["_at"], frame["y"].notna(), horizontal=flat)
    along, values = (ax.yaxis, ax.xaxis) if flat else (ax.xaxis, ax.yaxis)
    _plain.label_categories(canvas, along, extra["x"], extra["categories"])
    _plain.label_values(canvas, values, extra, options.unit)
    if "baseline" in extra:
        _categories.unit_line(canvas, horizontal=flat, named=False)
    canvas.same_y = not flat
