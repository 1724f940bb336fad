"""The cumulative distribution of a column."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from figflow.errors import FigflowError, listing
from figflow.kinds import Computed, _series
from figflow.lazy import np, pd
from figflow.spec.base import Texts
from figflow.spec.figures import Cosmetic, Panel

if TYPE_CHECKING:
    from figflow.kinds._canvas import Canvas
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


def compute(data: Selection, options: Options) -> Computed:
    name = table(data, options)
    column = data.column(name, options.x, "x")
    by = [data.column(name, each, "by") for each in options.by] or data.run_columns()
    result, frames = Computed(pd.DataFrame(), extra={"column": column}), []
    pooled: dict[str, None] = {}
    for key, values, rows in _series.split(data, data.table(name), by):
        if name != "jobs":
            pooled |= dict.fromkeys(_series.groupings(rows))
        sample = _series.numbers(rows, column, "x").to_numpy()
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
        result.series[key], result.details[key] = values, _series.constants(rows)
        result.stats[key] = _series.statistics(sample)
    if pooled:
        result.notes.append(
            f"a curve pools rows that differ in {listing(pooled)}; `by` or `where` keeps them apart"
        )
    result.frame = pd.concat(frames, ignore_index=True)
    return result


def draw(canvas: Canvas, computed: Computed, options: Options) -> pd.DataFrame:
    ax, frame, drawn = canvas.ax, computed.frame, []
    span = frame["value"].min(), frame["value"].max()
    for key, rows in frame.groupby("series", sort=False):
        rows = rows.iloc[canvas.reduce(rows["value"].to_numpy(), [], span)]
        look, value = canvas.look(key), rows["value"].to_numpy()
        (line,) = ax.plot(
            np.concatenate([value[:1], value]),
            np.concatenate([[0], rows["fraction"]]),
            drawstyle="steps-post",
            color=look.color,
            linestyle=look.linestyle,
            marker="",
        )
        canvas.series_legend(key, line)
        drawn.append(rows)
    canvas.check_unit(computed.extra["column"], options.unit)
    canvas.axis(ax.xaxis, computed.extra["column"], options.unit)
    if options.axes.get("xscale", "linear") == "linear" and 0 <= span[0] < span[1] / 2:
        ax.set_xlim(0, span[1] * 1.03)
    ax.set(ylabel="CDF", ylim=(0, 1.02), yticks=[0, 0.25, 0.5, 0.75, 1])
    ax.yaxis.set_major_formatter("{x:g}")
    canvas.same_y = True
    return pd.concat(drawn)
