"""Where a step's time goes, for each budget."""

from __future__ import annotations

from itertools import groupby
from typing import TYPE_CHECKING, Any

from pydantic import Field

from figflow.errors import FigflowError
from figflow.kinds import Computed, _budgets, _categories, _failures, _points, _series
from figflow.kinds._budgets import THRASHING, TIME, Trials
from figflow.kinds._points import BASELINE, BUDGET, OK, Point
from figflow.lazy import np, pd
from figflow.spec.base import Texts
from figflow.tables.values import key_of

if TYPE_CHECKING:
    from figflow.kinds._canvas import Canvas
    from figflow.tables.selection import Selection

REST = "unprofiled"
_PARTS = {
    "operators": ["operators_ms"],
    "recomputation": ["recompute_ms"],
    "overheads": ["overhead_ms"],
}
_PASSES = ["forward_ms", "backward_ms", "optimizer_ms"]
_GAP = 0.7  # between groups, in bars
_TOLERANCE = 0.01  # parts and their total are timed apart, so they may differ by this share


class Options(Trials):
    """Stacked time for each point. CSV: `series, group, x, y, total, low, high, status`."""

    x: str | None = None
    """The setting that has a bar for each value. The default is the budget: a ratio or a size."""
    y: str = TIME
    """The total. What the parts leave of it is drawn as unprofiled."""
    parts: Texts = Field(default=[])
    """The columns to stack. The default is operators, recomputation and overheads."""
    by: Texts = Field(default=[])
    """Groups the bars, on a second level of ticks. Other settings that differ are added."""


def table(data: Selection, options: Options) -> str:
    return _budgets.table(data)


def _parts(data: Selection, name: str, total: str, options: Options) -> dict[str, list[str]]:
    """Each part's name and the columns that add up to it."""
    known, unit = data.columns(name), total.rpartition("_")[2]
    if not options.parts:
        parts = _PARTS | ({} if "operators_ms" in known else {"operators": _PASSES})
        parts = {part: [c for c in columns if c in known] for part, columns in parts.items()}
        if total != TIME or not any(parts.values()):
            raise FigflowError(
                f"parts: name the columns of {data.runs[0].name} that make up {total}"
            )
        return {part: columns for part, columns in parts.items() if columns}
    parts = {}
    for each in options.parts:
        column = f"{each}_{unit}" if f"{each}_{unit}" in known else data.column(name, each, "parts")
        if unit in ("s", "ms", "us", "bytes") and not column.endswith(f"_{unit}"):
            raise FigflowError(
                f"parts: '{column}' is not in the unit of '{total}'. Give both in `units`."
            )
        parts[column.removesuffix(f"_{unit}")] = [column]
    return parts


def _heights(point: Point, total: str, parts: dict[str, list[str]]) -> dict[str, float]:
    """Means, as only they add up, over the rows that have a total."""
    rows = point.rows[np.isfinite(_series.numbers(point.rows, total, "y"))]
    heights = {}
    for part, columns in parts.items():
        means = pd.Series([_series.numbers(rows, column, "parts").mean() for column in columns])
        if (means < 0).any():
            raise FigflowError(f"parts: {part} is negative at {point}, so it cannot be stacked")
        if means.notna().any():
            heights[part] = float(means.sum())
    return heights


def compute(data: Selection, options: Options) -> Computed:
    name = table(data, options)
    total = data.column(name, options.y, "y")
    parts = _parts(data, name, total, options)
    by = [data.column(name, each, "by") for each in options.by]
    x = options.x and data.column(name, options.x, "x")
    if not x and not set(BUDGET[1:]) & set(data.columns(name)):
        raise FigflowError(f"x: {data.runs[0].name} has no budgets; name the column for the bars")
    result = Computed(pd.DataFrame())
    measures = [total, *(column for columns in parts.values() for column in columns)]
    every = _points.collect(data, name, [*by, *([x] if x else [])], measures, result.notes)
    points = _points.shown(every, [point for point in every if point.chosen], result.notes)
    _categories.check_count(len(points), "x", x or "budget")
    if not x:
        budgets = [point.settings for point in points if not point.is_baseline]
        ratios = all(each.get("ratio") is not None for each in budgets) and budgets
        x = "ratio" if ratios or "budget_bytes" not in points[0].settings else "budget_bytes"

    stands = _budgets.bar_places(points, x)

    def place(point: Point) -> Any:
        return (*(_budgets.value(point, column) for column in by), stands[point])

    by += [c for c in _budgets.apart(points, place, x, result.notes) if c not in by]
    orders = [
        _categories.order([place(point)[n] for point in points], data.where.get(column, ()))
        for n, column in enumerate((*by, x))
    ]
    points.sort(key=lambda p: [order.index(v) for order, v in zip(orders, place(p), strict=True)])
    ended = _budgets.statuses(points, total, options, "mean", result.notes)
    marks, rows, bars = _budgets.marks(data, every, options), [], []
    for number, (point, status) in enumerate(zip(points, ended, strict=True)):
        *group, value = place(point)
        whole, heights = np.full(3, np.nan), {}
        if status in (OK, THRASHING):
            whole, heights = _budgets.measure(point, total), _heights(point, total, parts)
            rest = whole[0] - sum(heights.values())
            if rest < -_TOLERANCE * whole[0]:
                result.notes.append(
                    f"the parts of {point} add up to {whole[0] - rest:.4g}, more than its "
                    f"{total} of {whole[0]:.4g}"
                )
            heights[BASELINE if point.is_baseline and not heights else REST] = max(rest, 0.0)
            result.stats[key_of([*group, value])] = heights | {"total": float(whole[0])}
        named = key_of(group) if group else None, key_of([value])
        for part, height in (heights if status == OK else {None: np.nan}).items():
            rows.append((part, *named, height, *whole, status, number, marks[point]))
        bars.append([group, value])
    columns = ["series", "group", "x", "y", "total", "low", "high", "status", "_bar", "_mark"]
    result.frame = pd.DataFrame(rows, columns=columns)
    # Parts that this facet lacks stay listed, so that each has one colour in every figure.
    for part in (*(parts if options.parts else _PARTS), REST, BASELINE):
        result.series[part] = {"part": part.replace("_", " ").capitalize()}
    result.extra = {"x": x, "y": total, "by": by, "bars": bars}
    return result


def _name_bars(canvas: Canvas, extra: dict[str, Any], places: Any, unit: str | None) -> None:
    ax, x, by = canvas.ax, extra["x"], extra["by"]
    names = _categories.names(canvas, x, [value for _, value in extra["bars"]], unit)
    label = {"ratio": "Budget ratio", "budget_bytes": "Budget"}.get(x)
    _categories.label_axis(canvas, ax.xaxis, x)
    label = label or ax.get_xlabel()
    if _categories.is_bytes(x):
        sized = [n for n, (_, value) in enumerate(extra["bars"]) if _categories.is_number(value)]
        units = {names[n].partition(" ")[2] for n in sized}
        if len(units) == 1 and (shared := units.pop()):
            names = [t.partition(" ")[0] if n in sized else t for n, t in enumerate(names)]
            label = f"{label} ({shared})"
    baseline = canvas.name(x, BASELINE)
    short = "Base" if baseline.lower() == BASELINE else baseline
    names = [
        short if name == baseline else name.replace("baseline at ", "Base\n") for name in names
    ]
    _categories.ticks(canvas, ax.xaxis, places, names)
    ax.set_xlabel(label)
    if not by:
        return
    centres, titles = [], []
    for group, members in groupby(zip(extra["bars"], places, strict=True), lambda bar: bar[0][0]):
        centres.append(np.mean([at for _, at in members]))
        said = (_categories.names(canvas, c, [v])[0] for c, v in zip(by, group, strict=True))
        titles.append(", ".join(said))
    # Minor ticks make the second level, so that the layout leaves room for it.
    first = ax.get_xticklabels()
    turn = np.radians(first[0].get_rotation())
    longest = max(_categories.text_width_pt(text.get_text()) for text in first)
    lines = 1 + 1.4 * max(text.get_text().count("\n") for text in first)
    depth_pt = longest * np.sin(turn) + lines * float(first[0].get_fontsize()) * np.cos(turn)
    ax.xaxis.remove_overlapping_locs = False
    ax.set_xticks(centres, titles, minor=True)
    ax.tick_params(axis="x", which="minor", length=0, pad=depth_pt + 4)
    words = ", ".join(canvas.words(column).lower() for column in by)
    ax.set_xlabel(f"{label} and {canvas.literal(words)}")


def draw(canvas: Canvas, computed: Computed, options: Options) -> None:
    from matplotlib.patches import Patch

    ax, frame, extra = canvas.ax, computed.frame, computed.extra
    groups = [group for group, _ in extra["bars"]]
    breaks = np.cumsum([n > 0 and group != groups[n - 1] for n, group in enumerate(groups)])
    places = np.arange(len(groups)) + _GAP * breaks
    bottoms = np.zeros(len(groups))
    for key in computed.series:
        rows, look = frame[frame["series"] == key], canvas.look(key)
        if rows.empty:
            continue
        style = _categories.fill(canvas, look, len(computed.series))
        if key == BASELINE:
            style |= _budgets.baseline_fill(look)
        elif key == REST and "color" not in look.declared:
            hatch = look.hatch if "hatch" in look.declared else None
            style |= {"facecolor": "0.82", "hatch": hatch, "hatchcolor": "black"}
        bars = rows["_bar"].to_numpy()
        for bar in ax.bar(places[bars], rows["y"], 0.75, bottom=bottoms[bars], **style):
            bar.sticky_edges.y[:] = [0]  # or a thin top part would take the margin away
        bottoms[bars] += rows["y"].to_numpy()
        canvas.legend(Patch(**style), look.label)
    whole = frame.drop_duplicates("_bar")
    good = whole[whole["status"] == OK]
    lowest = {"facecolor": canvas.look(next(iter(computed.series))).color}
    _categories.whiskers(ax, places[good["_bar"]], good["low"], good["high"], lowest)
    for bar, high, status, mark in whole[["_bar", "high", "status", "_mark"]].to_numpy():
        if status == OK:
            top = places[bar], np.fmax(bottoms[bar], high)
            _failures.footnote(canvas, mark, top, ax.transData, (0, 0))
        else:
            _failures.in_place_of_bar(canvas, places[bar], status, mark)
    _failures.explain_footnotes(canvas, frame, options)
    ax.margins(y=0.12 if whole["_mark"].any() else 0.05)
    if good.empty:
        ax.set_ylim(0, 1)
    _name_bars(canvas, extra, places, options.unit)
    canvas.axis(ax.yaxis, extra["y"], None, "Step time" if extra["y"] == TIME else None)
