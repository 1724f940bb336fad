"""The spread of a column, as boxes and whiskers."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field

from figflow.kinds import Computed, _categories, _plain, _series
from figflow.lazy import np, pd
from figflow.spec.base import Texts
from figflow.spec.figures import Cosmetic
from figflow.tables.values import key_of

if TYPE_CHECKING:
    from figflow.kinds._canvas import Canvas
    from figflow.tables.selection import Selection

MOST_OUTLIERS = 200  # of one box; more than these print as a solid line
_REACH = 1.5  # of a whisker, in heights of the box
_BOX = {"whislo": "low", "q1": "q1", "med": "y", "q3": "q3", "whishi": "high"}


class Options(_plain.Normalized):
    """Quartiles, whiskers and outliers. CSV: `series, x, part, y, q1, q3, low, high, count`;
    `part` is `box`, whose `y` is the median, or `outlier`."""

    x: str | None = None
    """The column of categories. Without it there is a box for each series."""
    y: Texts = Field(min_length=1)
    """The column of values, or several in one unit."""
    outliers: bool = True
    """Draw the values beyond the whiskers."""
    horizontal: Annotated[bool, Cosmetic] = False
    """Draw the boxes from left to right."""


def table(data: Selection, options: Options) -> str:
    return data.table_with([*([options.x] if options.x else []), *options.y])


def _thinned(outliers: Any) -> Any:
    """Sorted values; of many, the ends and one for each step of their range and of their ranks."""
    if len(outliers) <= MOST_OUTLIERS:
        return outliers
    steps = np.searchsorted(outliers, np.linspace(outliers[0], outliers[-1], MOST_OUTLIERS // 2))
    ranks = np.linspace(0, len(outliers) - 1, MOST_OUTLIERS // 2).astype(int)
    return outliers[np.union1d(np.minimum(steps, len(outliers) - 1), ranks)]


def compute(data: Selection, options: Options) -> Computed:
    rows = _plain.select(data, options.x, options.y, options.by)
    result = rows.result
    if rows.x:
        _plain.categorical_x(data, rows)
    rows.others = rows.others[[]]  # a box is there to pool rows that differ
    medians = _plain.points(rows, "median", "none").assign(scale=1.0)
    scales = _plain.normalize(medians, rows, options.normalize, ["scale"])["scale"]
    samples = rows.frame.groupby(["series", "x"], observed=True)["y"]
    made, thinned, whole = [], 0, dict[str, list[Any]]()
    for ((key, place), sample), scale in zip(samples, scales, strict=True):
        values = (sample * scale).dropna().sort_values().to_numpy()
        made.append(box := {"series": key, "x": place, "part": "box", "count": len(values)})
        whole.setdefault(key, []).append(values)
        if rows.x and len(result.series) == 1:
            name = key_of([result.extra["categories"][place]])
            result.stats[name] = _series.statistics(values)
        if not len(values):
            continue
        q1, median, q3 = np.percentile(values, [25, 50, 75])
        within = (values >= q1 - _REACH * (q3 - q1)) & (values <= q3 + _REACH * (q3 - q1))
        low, high = values[within].min(initial=q1), values[within].max(initial=q3)
        box |= {"y": median, "q1": q1, "q3": q3, "low": low, "high": high}
        if options.outliers:
            beyond = np.unique(values[~within])
            thinned += len(beyond) > MOST_OUTLIERS
            made += [
                {"series": key, "x": place, "part": "outlier", "y": y} for y in _thinned(beyond)
            ]
    if thinned:
        result.notes.append(
            f"{thinned} boxes have over {MOST_OUTLIERS} outliers, which are thinned"
        )
    result.stats |= {key: _series.statistics(np.concatenate(own)) for key, own in whole.items()}
    columns = ["series", "x", "part", "y", "q1", "q3", "low", "high", "count"]
    frame = pd.DataFrame(made, columns=columns)
    if rows.x:
        result.frame = _plain.name_x(frame, result)
    else:
        places = frame["series"].map({key: n for n, key in enumerate(result.series)})
        result.frame = frame.assign(x=frame["series"], _place=places)
    return result


def draw(canvas: Canvas, computed: Computed, options: Options) -> None:
    from matplotlib.patches import Patch

    ax, frame, extra, flat = canvas.ax, computed.frame, computed.extra, options.horizontal
    centres, width = _categories.dodge(frame, list(computed.series))
    for (key, at), rows in frame.groupby(["series", centres], sort=False):
        box, look = rows.iloc[0], canvas.look(key)
        style = _categories.fill(canvas, look, len(computed.series))
        style |= {"edgecolor": "black", "linewidth": 0.5}
        if extra["x"]:
            _categories.add_legend(canvas, computed, key, Patch(**style), options.label)
        if not box["count"]:
            continue
        thin = {"color": "black", "linewidth": 0.6, "linestyle": "solid", "marker": ""}
        ax.bxp(
            [{name: box[c] for name, c in _BOX.items()} | {"fliers": rows["y"].to_numpy()[1:]}],
            [at],
            widths=width * 0.8,
            orientation="horizontal" if flat else "vertical",
            patch_artist=True,
            manage_ticks=False,
            boxprops=style,
            whiskerprops=thin,
            capprops=thin,
            medianprops=thin | {"color": canvas.ink_on(look.color), "solid_capstyle": "butt"},
            flierprops={"marker": "o", "markeredgecolor": look.color, "markeredgewidth": 0.5},
        )
    _categories.mark_gaps(ax, centres, frame["y"].notna(), horizontal=flat)
    along, values = (ax.yaxis, ax.xaxis) if flat else (ax.xaxis, ax.yaxis)
    if extra["x"]:
        _plain.label_categories(canvas, along, extra["x"], extra["categories"])
    else:
        names = [
            _categories.series_label(canvas, computed, k, options.label) for k in computed.series
        ]
        _categories.ticks(canvas, along, range(len(names)), names)
    _plain.label_values(canvas, values, extra, options.unit)
    if "baseline" in extra:
        _categories.unit_line(canvas, horizontal=flat, named=False)
    canvas.same_y = not flat
