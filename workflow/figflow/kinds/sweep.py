"""A measurement against a setting, with its interval and its failures."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from figflow.errors import FigflowError
from figflow.kinds import (
    Computed,
    _budgets,
    _categories,
    _estimates,
    _failures,
    _points,
    _series,
    _sweep_marks,
)
from figflow.kinds._budgets import NO_BASELINE, THRASHING, TIME, Trials
from figflow.kinds._points import BASELINE, BUDGET, OK, Point
from figflow.lazy import np, pd
from figflow.spec.base import Texts
from figflow.spec.figures import Cosmetic
from figflow.tables.values import key_of

if TYPE_CHECKING:
    from figflow.kinds._canvas import Canvas
    from figflow.tables.selection import Selection

_LABELS = {"ratio": "Budget ratio", "budget_bytes": "Budget", "peak_bytes": "Peak memory"}
_LABELS |= {TIME: "Step time"}


class Options(Trials):
    """A measurement against a setting. CSV: `series, x, y, low, high, status`."""

    x: str = "budget_bytes"
    """The setting, such as `ratio` or `batch_size`."""
    y: str = TIME
    """A column; or `slowdown` or `throughput` (samples a second), which come from `time_ms`."""
    by: Texts = Field(default=[])
    """A series for each value of these columns. It is divided further if its settings differ."""
    normalize: bool = False
    """Divide each point by its own baseline."""
    estimate: Literal["mean", "median"] = "mean"
    """What stands for a point's repeats."""
    error: _estimates.Error = "ci"
    """The interval: 95% confidence, a standard deviation or error, the whole range, or none."""
    bars: bool = False
    """Draw grouped bars in place of lines."""
    bands: Annotated[bool, Cosmetic] = False
    """Draw the intervals of lines as bands in place of whiskers."""

    @model_validator(mode="after")
    def _compatible(self) -> Self:
        if self.bars and self.bands:
            raise ValueError("choose one of `bars` and `bands`")
        return self


def table(data: Selection, options: Options) -> str:
    return _budgets.table(data)


def _value(point: Point, column: str, y: str, options: Options) -> Any:
    found = _budgets.measure(point, column, options.estimate, options.error)
    if y == "throughput" and column == TIME:
        with np.errstate(divide="ignore"):
            return _series.numbers(point.rows, "batch_size", "y").iloc[0] * 1000 / found[[0, 2, 1]]
    return found


def _relative(point: Point, base: Point, column: str, y: str, options: Options) -> Any:
    """A confidence interval of a ratio has the baseline's uncertainty in it too."""
    own, other = (_value(each, column, y, options) for each in (point, base))
    if options.error != "ci":
        return own / other[0]
    if point is base:
        return np.ones(3)
    samples = [_budgets.sample(each, column) for each in (point, base)]
    if min(map(len, samples)) == 1:
        return own / np.where(np.isfinite(other), other, other[0])[[0, 2, 1]]
    top, bottom = (
        _estimates.resampled(each[None], options.estimate, n) for n, each in enumerate(samples)
    )
    inverse = y == "throughput" and column == TIME
    ends = _estimates.central(bottom / top if inverse else top / bottom)[:, 0]
    return np.array([own[0] / other[0], *ends])


def _divide(
    data: Selection, places: dict[Point, Any], x: str, by: list[str], bars: bool, result: Computed
) -> dict[Point, str]:
    """Name each point's series, and put the series in `result`."""
    points = list(places)
    orders = {
        column: _categories.order(
            [_budgets.value(point, column) for point in points], data.where.get(column, ())
        )
        for column in points[0].settings
    }

    def grouped(some: list[Point], columns: list[str]) -> list[list[Point]]:
        groups: dict[Any, list[Point]] = {}
        for point in some:
            ranks = [orders[column].index(_budgets.value(point, column)) for column in columns]
            text = _budgets.setting_text(point, columns) if columns is not by else ""
            groups.setdefault((*ranks, text), []).append(point)
        return [groups[key] for key in sorted(groups)]

    keys: dict[Point, str] = {}
    parents = grouped(points, by)
    for members in parents:
        values = {column: _budgets.value(members[0], column) for column in by}
        parent = key_of(list(values.values()))
        values = {k: "Baseline" if v == BASELINE else v for k, v in values.items()}
        named = bool(set(by) & set(BUDGET))
        more = _budgets.apart(members, places.get, x, result.notes, budget_named=named)
        if more and len(parents) > 1 and not bars:
            result.series[parent] = values
        for part in grouped(members, more):
            text = _budgets.setting_text(part[0], more)
            key = "/".join([parent] * bool(by) + [text]) if more else parent
            if key in result.series:  # two sizes that round alike
                key, text = f"{key}/{len(result.series)}", str(part[0])
            result.series[key] = values | ({"setting": text} if more else {})
            result.details[key] = _series.constants(pd.concat([point.rows for point in part]))
            if more and parent in result.series:
                result.extra["parents"][key] = parent
            keys |= dict.fromkeys(part, key)
    _series.check_count(len(result.series), by)
    result.notes[:] = dict.fromkeys(result.notes)
    return keys


def compute(data: Selection, options: Options) -> Computed:
    name, y = table(data, options), options.y.lower()
    derived = y in ("slowdown", "throughput")
    dtr = data.runs[0].facts.get("format") == "dtr"  # which may give only baselines a throughput
    if derived and y in data.columns(name):  # the file's own, unless it is there in name only
        empty = data.table(name)[y].isna()
        derived = bool(empty.any() if dtr else empty.all())
    column = data.column(name, TIME if derived else options.y, "y")
    y = y if derived else column
    if derived and y == "throughput":
        data.require(name, y="batch_size")
    x = data.column(name, options.x, "x")
    by = list(dict.fromkeys(data.column(name, each, "by") for each in options.by))
    relative = options.normalize or (derived and y == "slowdown")
    result = Computed(pd.DataFrame(), extra={"x": x, "y": y, "relative": relative, "parents": {}})
    if y == "throughput" and (derived or dtr):
        result.extra["label"] = "Throughput (samples/s)"
    every = _points.collect(data, name, [x, *by], [column], result.notes)
    if (relative or options.thrashing) and not any(point.is_baseline for point in every):
        raise FigflowError(
            f"{data.runs[0].name} has no row whose `kind` is `baseline` to compare with. For a "
            "plain table, use `kind: line` or `kind: bar` with `normalize: {COLUMN: VALUE}`."
        )
    chosen = [point for point in every if point.chosen]
    points = [p for p in chosen if p.settings[x] is not None or p.is_baseline]
    if all(point.settings[x] is None for point in chosen) and not (points and options.bars):
        raise FigflowError(f"x: none of the chosen rows has a value of '{x}'")
    if len(points) < len(chosen):
        result.notes.append(f"{len(chosen) - len(points)} points have no {x}, and are left out")
    points = _points.shown(every, points, result.notes)
    stands = _budgets.bar_places(points, x) if options.bars else {p: p.settings[x] for p in points}
    keys, places = _divide(data, stands, x, by, options.bars, result), list(stands.values())
    marks = _budgets.marks(data, every, options)
    numeric = all(place is None or _categories.is_number(place) for place in places)
    order = _categories.order(places, data.where.get(x, ()))
    if options.bars or not numeric:
        _categories.check_count(len(order), "x", x)
        result.extra["categories"] = [place for place in order if place is not None]
    ended = _budgets.statuses(points, column, options, options.estimate, result.notes)
    summarized = any(_budgets.has_interval(point, column) for point in points)
    if summarized and (options.estimate != "mean" or options.error not in ("ci", "none")):
        raise FigflowError(
            f"{data.runs[0].name} gives each point's {column} and interval, not its repeats; "
            "remove `estimate` and `error`"
        )
    rows = []
    for point, place, status in zip(points, places, ended, strict=True):
        found = np.full(3, np.nan)
        if status in (OK, THRASHING) and not relative:
            found = _value(point, column, y, options)
        elif status in (OK, THRASHING):
            base = point.baseline("normalize")
            if base and base.status == OK and _budgets.sample(base, column).any():
                found = _relative(point, base, column, y, options)
            else:
                status = NO_BASELINE
        at = order.index(place) if "categories" in result.extra and place is not None else place
        stated = point.settings[x]
        rows.append((keys[point], stated, *found, status, at, marks[point]))
    frame = pd.DataFrame(
        rows, columns=["series", "x", "y", "low", "high", "status", "_place", "_mark"]
    ).astype({"_place": float})
    if frame["x"].dtype == object:
        frame["x"] = frame["x"].map(str, na_action="ignore")
    rank = frame["series"].map({key: n for n, key in enumerate(result.series)})
    result.frame = frame.iloc[np.lexsort((frame["_place"], rank))].reset_index(drop=True)
    for key, own in result.frame.groupby("series", sort=False):
        drawn = own[(own["status"] == OK) & own["_place"].notna()]
        failed = int((own["status"] != OK).sum())
        result.stats[key] = _series.statistics(drawn["y"]) | {"failed": failed}
    return result


def _label(canvas: Canvas, computed: Computed, key: str, options: Options) -> str:
    """A template may not name the setting that divides a series, and its parts must differ."""
    label = _categories.series_label(canvas, computed, key, options.label)
    setting = computed.series[key].get("setting")
    if options.label and setting and "label" not in canvas.look(key).declared:
        drawn = computed.frame["series"].unique()
        if sum(canvas.look(other).label == label for other in drawn) > 1:
            return f"{label}, {canvas.literal(setting)}"
    return label


def draw(canvas: Canvas, computed: Computed, options: Options) -> None:
    ax, frame, extra = canvas.ax, computed.frame, computed.extra
    x, y = extra["x"], extra["y"]
    if options.unit and not any(map(_categories.is_bytes, (x, y))):
        raise FigflowError(f"unit: it is the unit of sizes, and neither '{x}' nor '{y}' is one")
    if options.bars:
        handles = _sweep_marks.bars(canvas, computed)
    else:
        handles = _sweep_marks.lines(canvas, computed, options)
    for key, handle in handles.items():
        if len(handles) > 1 or options.label or "label" in canvas.look(key).declared:
            canvas.legend(handle, _label(canvas, computed, key, options))
    if options.bars and extra["relative"]:
        _categories.unit_line(canvas)
    if "categories" in extra:
        names = _categories.names(canvas, x, extra["categories"], options.unit)
        names = [name.replace(BASELINE, "Baseline") if x in BUDGET else name for name in names]
        _categories.ticks(canvas, ax.xaxis, range(len(names)), names)
        _categories.label_axis(canvas, ax.xaxis, x)
        ax.set_xlabel(_LABELS.get(x, ax.get_xlabel()))
    else:
        system = _categories.byte_system(frame["x"].dropna().tolist())
        unit = options.unit or system if _categories.is_bytes(x) else None
        canvas.axis(ax.xaxis, x, unit, _LABELS.get(x))
        if x not in BUDGET:
            _categories.whole_ticks(ax.xaxis, x, frame["_place"], options.axes)
    label = _LABELS.get(y, canvas.words(y))
    if extra["relative"] and y != "slowdown":
        ax.set_ylabel(canvas.literal(f"{label} / baseline"))
    else:
        unit = options.unit if _categories.is_bytes(y) else None
        canvas.axis(ax.yaxis, y, unit, extra.get("label", _LABELS.get(y)))
    if not options.bars and len(failed := frame[frame["status"] != OK]):
        looks = {k: {"color": h.get_color(), "marker": h.get_marker()} for k, h in handles.items()}
        _failures.above_lines(canvas, failed, looks)
    _failures.explain_footnotes(canvas, frame, options)
    canvas.same_y = extra["relative"]
