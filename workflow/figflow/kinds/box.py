"""The spread of a column, as boxes and whiskers."""

from typing import Annotated, Any

from pydantic import Field

from figflow.lazy import np, pd
from figflow.marks.fills import Boxes
from figflow.marks.lines import unit_line
from figflow.marks.mark import Mark
from figflow.marks.text import in_place
from figflow.page.canvas import Canvas
from figflow.page.plot import Categories, Plot
from figflow.spec.base import Texts
from figflow.spec.figures import Cosmetic
from figflow.spec.panels import (
    Normalized,
)
from figflow.stats import baselines, repeats, samples
from figflow.tables import long
from figflow.tables.result import Result
from figflow.tables.selection import Selection
from figflow.tables.values import key_of

MOST_OUTLIERS = 200  # of one box; more than these print as a solid line
_REACH = 1.5  # of a whisker, in heights of the box


class Options(Normalized):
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


def compute(data: Selection, options: Options) -> Result:
    rows = long.select(data, options.x, options.y, options.by)
    result = rows.result
    if options.x:
        long.categorical_x(rows)
    long.finite(rows)
    long.doubt_missing(rows)
    repeats.check_samples(rows, "a box", doubts=False)  # it is there to pool rows that differ
    groups = rows.frame.groupby(["series", "x"], observed=True)["y"]
    medians = groups.median().reset_index().assign(scale=1.0)
    scales = baselines.normalize(medians, result, options.normalize, ["scale"])["scale"]
    made, thinned, whole = [], 0, dict[str, list[Any]]()
    for ((key, place), sample), scale in zip(groups, scales, strict=True):
        values = (sample * scale).dropna().sort_values().to_numpy()
        made.append(box := {"series": key, "x": place, "part": "box", "count": len(values)})
        whole.setdefault(key, []).append(values)
        if options.x and len(result.series) == 1:
            name = key_of([result.x.order[place]])
            result.describe(name, samples.statistics(values), result.y.unit)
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
    for key, own in whole.items():
        result.describe(key, samples.statistics(np.concatenate(own)), result.y.unit)
    columns = ["series", "x", "part", "y", "q1", "q3", "low", "high", "count"]
    frame = pd.DataFrame(made, columns=columns)
    if options.x:
        result.frame = long.name_x(frame, result.x)
    else:
        places = frame["series"].map({key: n for n, key in enumerate(result.series)})
        result.frame = frame.assign(x=frame["series"], _place=places)
    return result


def draw(canvas: Canvas, result: Result, options: Options) -> Plot:
    (centres, width), flipped = canvas.dodge(result.frame), options.horizontal
    frame, layers = result.frame.assign(x=centres), list[Mark]()
    for key, rows in frame.groupby("series", sort=False):
        style = canvas.fill(key) | {"edgecolor": "black", "linewidth": 0.5}
        label = canvas.entry(key) if options.x else None
        layers.append(Boxes(rows.dropna(subset="y"), style, label, width * 0.8))
    gaps = np.setdiff1d(centres, centres[frame["y"].notna()])
    layers.append(in_place(gaps, ["n/a"] * len(gaps), flipped=flipped))
    layers += [unit_line()] * bool(result.baseline)
    along = canvas.along() if options.x else Categories([*map(canvas.label, result.series)])
    return Plot(layers, along, canvas.values(options.unit), flipped=flipped)
