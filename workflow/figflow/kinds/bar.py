"""Grouped or stacked bars from any table."""

from typing import Annotated, Literal

from pydantic import Field

from figflow.marks.failures import in_gaps
from figflow.marks.fills import Bars
from figflow.marks.lines import Rule, Whiskers, unit_line
from figflow.marks.mark import Mark
from figflow.marks.text import in_place
from figflow.page.canvas import Canvas
from figflow.page.plot import Plot
from figflow.spec.base import Texts
from figflow.spec.figures import Cosmetic
from figflow.spec.panels import (
    Error,
    Estimate,
    Estimated,
    Hatch,
    Styled,
)
from figflow.stats import baselines, estimates, failures, samples
from figflow.tables import long
from figflow.tables.result import Result
from figflow.tables.selection import Selection
from figflow.tables.values import key_of


class Options(Estimated, Styled):
    """Bars from zero. CSV: `series, x, y, low, high, count`, and `bottom` when stacked."""

    x: str
    """The column of categories, also when the bars are horizontal."""
    y: Texts = Field(min_length=1)
    """The column of values, or several in one unit."""
    estimate: Estimate = "mean"
    """What stands for the rows of one bar."""
    error: Error | None = None
    """The whisker on a mean or median: `ci` (95%), `sd`, `se`, `range`, `iqr` or `none`. The
    default is `ci`, and `none` when stacked."""
    summary: Literal["geomean", "mean"] | None = None
    """Add a last group with this average of the others. In the CSV its `x` is this word."""
    stacked: bool = False
    """Put the series on top of one another."""
    horizontal: Annotated[bool, Cosmetic] = False
    """Draw the bars from left to right."""
    hatch: Hatch = None


def table(data: Selection, options: Options) -> str:
    return data.table_with([options.x, *options.y])


def compute(data: Selection, options: Options) -> Result:
    rows = long.select(data, options.x, options.y, options.by)
    result = rows.result
    long.categorical_x(rows)
    failed = failures.find(rows)
    error = options.error or ("none" if options.stacked else "ci")
    if options.bounds:
        frame = estimates.bounded(rows, options.bounds)
    else:
        frame = estimates.points(rows, options.estimate, error, options.per)
    frame = baselines.relative(frame, result, options, stacked=options.stacked)
    samples.describe(frame, result)
    if options.summary:
        frame = baselines.summarized(frame, result, options.summary)
    failures.describe(frame := failures.label(frame, failed), result)
    if options.stacked:  # negative values stack downwards
        heights = frame["y"].fillna(0)
        stacks = [frame["x"], heights < 0]
        frame["bottom"] = heights.groupby(stacks).cumsum().groupby(stacks).shift(fill_value=0)
    if len(result.series) == 1:  # then the bars are what a paper compares
        derived = result.baseline or options.per or options.estimate == "count"
        whole = {} if derived else dict(list(rows.frame.groupby("x")["y"]))
        for place, y in zip(frame["x"], frame["y"], strict=True):
            key = key_of([result.x.order[place]])
            if key not in result.stats:
                result.describe(key, samples.statistics(whole.get(place, [y])), result.y.unit)
    result.frame = long.name_x(frame, result.x).astype({"series": str})
    result.pointed = True
    return result


def draw(canvas: Canvas, result: Result, options: Options) -> Plot:
    frame, flipped, layers = result.frame, options.horizontal, list[Mark]()
    centres, width = (frame["_place"], 0.7) if options.stacked else canvas.dodge(frame)
    bottom = frame.get("bottom", 0.0)
    frame = frame.assign(x=centres, low=bottom + frame["low"], high=bottom + frame["high"])
    for key, rows in frame.groupby("series", sort=False):
        style = canvas.fill(key)
        layers.append(Bars(rows.dropna(subset="y"), style, canvas.entry(key), width * 0.94))
        layers.append(Whiskers(rows, over=style["facecolor"]))
    layers.append(in_gaps(frame, flipped=flipped))
    if options.axes.get("xscale" if flipped else "yscale") in ("log", "log2"):
        hidden = frame[frame["y"] + bottom <= 0]
        layers.append(in_place(hidden["x"], [f"{y:.3g}" for y in hidden["y"]], flipped=flipped))
    along = canvas.categories(result.x)
    if options.summary:
        name, last = along.names[-1], len(along.names) - 1
        along.names = [*along.names[:-1], name.capitalize() if name == options.summary else name]
        layers.append(Rule({"x": last - 0.5}, {"color": "0.6", "linewidth": 0.5}))
    layers += [unit_line()] * bool(result.baseline)
    return Plot(layers, along, canvas.values(options.unit), flipped=flipped)
