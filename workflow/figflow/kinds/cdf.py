"""The cumulative distribution of a column."""

from typing import Annotated

from pydantic import Field

from figflow.errors import FigflowError, listing
from figflow.lazy import np, pd
from figflow.marks.lines import Line
from figflow.marks.mark import Mark
from figflow.page.canvas import Canvas
from figflow.page.plot import Amounts, Plot, shares
from figflow.spec.base import Texts
from figflow.spec.figures import Cosmetic, Panel
from figflow.stats import samples
from figflow.tables import series
from figflow.tables.result import Result
from figflow.tables.selection import Selection


class Options(Panel):
    """The share of rows at or below each value. CSV: `series, value, fraction`."""

    x: str = "jct"
    """The column. Its unit can be left out, as in `jct` for `jct_s`."""
    by: Texts = Field(default=[])
    """A curve for each value of these columns. The default is one for each run."""
    unit: Annotated[str | None, Cosmetic] = None
    """The unit to show seconds or bytes in, such as `min` or `GB`."""


def table(data: Selection, options: Options) -> str:
    return data.table_with([options.x])


def compute(data: Selection, options: Options) -> Result:
    name = table(data, options)
    column = data.column(name, options.x, "x")
    by = [data.column(name, each, "by") for each in options.by] or data.run_columns()
    result, frame = Result(x=data.record(column), by=[*map(data.record, by)]), data.table(name)
    keys, result.series = series.split(data, frame, by)
    frames, pooled = [], dict[str, None]()
    for key, rows in frame.groupby(keys, observed=True):
        if name != "jobs":
            pooled |= dict.fromkeys(series.groupings(rows))
        sample = series.numbers(rows, column, "x").to_numpy()
        levels, counts = np.unique(sample[np.isfinite(sample)], return_counts=True)
        whose = f" of '{key}'" if by else ""
        if not len(levels):
            why = data.runs[0].facts.get("absent", {}).get("spans", "")
            raise FigflowError(f"x: no row{whose} has a value of '{column}'. {why}".strip())
        if missing := len(sample) - counts.sum():
            result.notes.append(
                f"{missing} of the {len(sample)} rows{whose} have no {column}, and are left out"
            )
        frames.append(
            pd.DataFrame(
                {"series": key, "value": levels, "fraction": counts.cumsum() / counts.sum()}
            )
        )
        result.describe(key, samples.statistics(sample), result.x.unit)
    if pooled:
        result.notes.append(
            f"a curve pools rows that differ in {listing(pooled)}; `by` or `where` keeps them apart"
        )
    result.frame = pd.concat(frames, ignore_index=True)
    return result


def draw(canvas: Canvas, result: Result, options: Options) -> Plot:
    frame, layers, drawn = result.frame, list[Mark](), []
    least, most = span = frame["value"].min(), frame["value"].max()
    for key, rows in frame.groupby("series", sort=False):
        drawn.append(rows := rows.iloc[canvas.reduce(rows["value"].to_numpy(), [], span)])
        steps = {"x": np.r_[rows["value"].iloc[0], rows["value"]], "y": np.r_[0, rows["fraction"]]}
        style = canvas.looks[key].pen() | {"drawstyle": "steps-post"}
        layers.append(Line(steps, style, canvas.entry(key)))
    from_zero = options.axes.get("xscale", "linear") == "linear" and 0 <= least < most / 2
    x = Amounts(result.x, options.unit, limits=(0, most * 1.03) if from_zero else (None, None))
    return Plot(layers, x, shares("CDF"), pd.concat(drawn))
