"""The cumulative distribution of a column."""

from typing import Annotated

from pydantic import Field

from figflow.errors import FigflowError
from figflow.lazy import np, pd
from figflow.marks.lines import Line
from figflow.marks.mark import Mark
from figflow.page.canvas import Canvas
from figflow.page.plot import Amounts, Plot, shares
from figflow.spec.base import Texts
from figflow.spec.figures import Cosmetic
from figflow.spec.panels import Dash, Styled
from figflow.stats import repeats, samples
from figflow.tables import long
from figflow.tables.result import Result
from figflow.tables.selection import Selection


class Options(Styled):
    """The share of rows at or below each value. CSV: `series, value, fraction`."""

    x: str = "jct"
    """The column. Its unit can be left out, as in `jct` for `jct_s`."""
    by: Texts = Field(default=[])
    """A curve for each value of these columns. The default is one for each run."""
    unit: Annotated[str | None, Cosmetic] = None
    """The unit to show seconds or bytes in, such as `min` or `GB`."""
    dash: Dash = None


def table(data: Selection, options: Options) -> str:
    return data.table_with([options.x])


def compute(data: Selection, options: Options) -> Result:
    rows = long.select(data, None, [options.x], options.by, "x", devices=False)
    result, frames = rows.result, []
    result.x = result.y
    repeats.check_samples(rows, "a curve", doubts=table(data, options) != "jobs")
    long.doubt_missing(rows)
    for key, sample in rows.frame.groupby("series", observed=True)["y"]:
        levels, counts = np.unique(sample.dropna(), return_counts=True)
        if not (drawn := np.isfinite(levels)).any():
            raise FigflowError(f"x: no row of '{key}' has a value of '{result.x.name}'")
        # An infinite value, such as a time-out, keeps the curve from reaching 1.
        curve = {"series": key, "value": levels, "fraction": counts.cumsum() / counts.sum()}
        frames.append(pd.DataFrame(curve)[drawn])
        result.describe(key, samples.statistics(sample), result.x.unit)
    result.frame = pd.concat(frames, ignore_index=True)
    return result


def draw(canvas: Canvas, result: Result, options: Options) -> Plot:
    frame, layers, drawn = result.frame, list[Mark](), []
    least, most = span = frame["value"].min(), frame["value"].max()
    for key, rows in frame.groupby("series", sort=False):
        drawn.append(rows := rows.iloc[canvas.reduce(rows["value"].to_numpy(), [], span)])
        steps = {"x": np.r_[rows["value"].iloc[0], rows["value"]], "y": np.r_[0, rows["fraction"]]}
        if steps["y"][-1] < 1:
            steps = {"x": np.r_[steps["x"], most], "y": np.r_[steps["y"], steps["y"][-1]]}
        style = canvas.looks[key].pen() | {"drawstyle": "steps-post"}
        layers.append(Line(steps, style, canvas.entry(key)))
    from_zero = options.axes.get("xscale", "linear") == "linear" and 0 <= least < most / 2
    x = Amounts(result.x, options.unit, limits=(0, most * 1.03) if from_zero else (None, None))
    return Plot(layers, x, shares("CDF"), pd.concat(drawn))
