"""What the kinds for plain tables share: choosing rows and series, repeats, and baselines."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field

from figflow.errors import FigflowError, listing, suggest
from figflow.kinds import Computed, _categories, _estimates, _series
from figflow.lazy import np, pd
from figflow.spec.base import Scalar, Texts
from figflow.spec.figures import Cosmetic, Panel
from figflow.tables.headers import find_column, parse_header
from figflow.tables.rows import matching, scalar
from figflow.tables.values import key_of, same

if TYPE_CHECKING:
    from matplotlib.axis import Axis

    from figflow.kinds._canvas import Canvas
    from figflow.tables.selection import Selection

_UNITS = ("s", "ms", "us", "bytes", "percent", "w", "c", "mhz", "mb", "mib", "gb", "gib")
_MEASURE = "_measure"  # which of several `y` columns a row came from


class Plain(Panel):
    by: Texts = Field(default=[])
    """A series for each value of these columns. The default is one for each run and device."""
    unit: Annotated[str | None, Cosmetic] = None
    """The unit to show `y` in, if it holds seconds or bytes: `ms`, `GB` and so on."""


class Normalized(Plain):
    normalize: dict[str, Scalar] | str = Field(default={})
    """Divide by the baseline that has these values of `by` or `x`, as in `{policy: fifo}`; or just
    `fifo`, which can also be one of several `y`."""


@dataclass
class Rows:
    """A panel's rows, with the columns `series`, `x` and `y`."""

    frame: pd.DataFrame
    result: Computed
    x: str | None
    others: pd.DataFrame
    """The table's columns that could tell rows of one point apart, row for row."""


def _common(columns: Sequence[str]) -> str:
    """The name for an axis that shows all these columns."""
    ends = ["per_s" if c.endswith("_per_s") else c.rpartition("_")[2] for c in columns]
    units = {end if end in (*_UNITS, "per_s") else "" for end in ends}
    if len(units) > 1:
        raise FigflowError(
            f"y: {listing(columns)} are in different units, and cannot share an axis. "
            "Give each a panel, or state their units with `units`."
        )
    unit = units.pop()
    timed, sized = unit in ("s", "ms", "us"), unit.endswith(("bytes", "b"))
    stem = "time" if timed else "memory" if sized else "value"
    return columns[0] if len(columns) == 1 else f"{stem}_{unit}".rstrip("_")


def _measure_name(column: str) -> str:
    """What the legend calls one of several `y` columns."""
    stem, _, unit = (name := parse_header(column).name).rpartition("_")
    stem = stem if unit in _UNITS and stem and not stem.endswith("_per") else name
    return stem[:1].upper() + stem[1:].replace("_", " ")


def ranks(values: pd.Series, listed: Sequence[Any]) -> tuple[Any, list[Any]]:
    """Each row's place among the distinct values, and those values in order."""
    codes, distinct = pd.factorize(values, use_na_sentinel=False)
    found = [scalar(value) for value in distinct]
    order = _categories.order(found, listed)
    place = {value: n for n, value in enumerate(order)}
    return np.array([place[value] for value in found], np.int32)[codes], order


def _name_series(data: Selection, frame: pd.DataFrame, by: list[str], result: Computed) -> Any:
    numbers, groups = np.zeros(len(frame), np.int64), [()]
    for column in by:
        _series.check_count(frame[column].nunique(), by)
        codes, order = ranks(frame[column], data.where.get(column, ()))
        numbers, used = pd.factorize(numbers * len(order) + codes, sort=True)
        _series.check_count(len(used), by)
        groups = [(*groups[n // len(order)], order[n % len(order)]) for n in used]
    for number, values in enumerate(groups):
        key = key_of(values)
        if key in result.series:
            raise FigflowError(f"by: two different series would both be called '{key}'")
        result.series[key] = dict(zip(by, values, strict=True))
        result.details[key] = _series.constants(frame[numbers == number] if by else frame)
    return pd.Categorical.from_codes(numbers, list(result.series))


def select(
    data: Selection, x: str | None, ys: Sequence[str], by: Sequence[str], y_key: str = "y"
) -> Rows:
    """The chosen rows. With no `by`, runs and devices are kept apart."""
    name = data.table_with([*ys, *([x] if x else [])])
    x = x and data.column(name, x, "x")
    ys = list(dict.fromkeys(data.column(name, each, y_key) for each in ys))
    frame = data.table(name)
    columns = list(dict.fromkeys(data.column(name, each, "by") for each in by))
    if not columns:
        devices = "device" in frame and frame["device"].nunique() > 1
        columns = [c for c in dict.fromkeys([*data.run_columns(), *["device"] * devices]) if c != x]
    result = Computed(pd.DataFrame(), extra={"x": x, "y": _common(ys)})
    if x and (empty := frame[x].isna()).any():
        if empty.all():
            raise FigflowError(f"x: none of the chosen rows has a value of '{x}'")
        result.notes.append(
            f"{empty.sum():,} of the {len(frame):,} rows have no {x}, and are left out"
        )
        frame = frame[~empty].reset_index(drop=True)
    values = [_series.numbers(frame, column, y_key).to_numpy() for column in ys]
    for column, own in zip(ys, values, strict=True):
        if (missing := np.count_nonzero(~np.isfinite(own))) == len(own):
            raise FigflowError(f"{y_key}: none of the chosen rows has a value of '{column}'")
        if missing:
            result.notes.append(
                f"{missing:,} of the {len(own):,} rows have no {column}, and are left out"
            )
    if len(ys) > 1:
        frame = pd.concat([frame.assign(**{_MEASURE: column}) for column in ys], ignore_index=True)
        columns.append(_MEASURE)
    series = _name_series(data, frame, columns, result)
    for own_values in result.series.values():
        if _MEASURE in own_values:
            own_values["y"] = _measure_name(own_values.pop(_MEASURE))
    y = np.concatenate(values)
    made = {"series": series, "x": frame[x] if x else 0, "y": np.where(np.isfinite(y), y, np.nan)}
    settings = ("batch_size", "ratio", "budget_bytes", "device", "rank", *data.run_columns())
    others = [c for c in frame if c in settings or pd.api.types.is_string_dtype(frame[c].dtype)]
    others = [c for c in others if c not in (x, *columns, "status", "message", "job", "name")]
    return Rows(pd.DataFrame(made), result, x, frame[others])


def numeric_x(rows: Rows) -> None:
    assert rows.x
    if pd.api.types.is_datetime64_any_dtype(rows.frame["x"]):
        raise FigflowError(
            f"x: '{rows.x}' holds dates. Make it the clock with `columns: {{time: {rows.x}}}`, "
            "and use `x: time`."
        )
    values = _series.numbers(rows.frame.rename(columns={"x": rows.x})[[rows.x]], rows.x, "x")
    if endless := np.count_nonzero(np.isinf(values)):
        rows.result.notes.append(f"{endless:,} rows have an infinite {rows.x}, and are left out")
    rows.frame = rows.frame.assign(x=values)[np.isfinite(values)]


def categorical_x(data: Selection, rows: Rows) -> None:
    """Replace `x` by its place in `extra["categories"]`."""
    _categories.check_count(rows.frame["x"].nunique(), "x", rows.x or "")
    places, order = ranks(rows.frame["x"], data.where.get(rows.x or "", ()))
    rows.frame, rows.result.extra["categories"] = rows.frame.assign(x=places), order


def name_x(frame: pd.DataFrame, result: Computed) -> pd.DataFrame:
    """Put the categories back in `x`, and their places in `_place`."""
    values = pd.Series(result.extra["categories"])
    values = values.map(str) if values.dtype == object else values
    return frame.assign(_place=frame["x"], x=values.to_numpy()[frame["x"].to_numpy(int)])


def points(rows: Rows, estimate: str, error: str) -> pd.DataFrame:
    """One row for each series and x: `series, x, y, low, high, count`."""
    grouped = rows.frame.groupby(["series", "x"], observed=True)
    numbers, places = grouped.ngroup().to_numpy(), grouped.size().index.to_frame(index=False)
    found = _estimates.summarize(numbers, rows.frame["y"].to_numpy(), len(places), estimate, error)
    if len(places) < len(numbers):
        others = rows.others.loc[rows.frame.index]
        mixed = [c for c in others if others[c].groupby(numbers).nunique(dropna=False).max() > 1]
        if mixed:
            rows.result.notes.append(
                f"a point pools rows that differ in {listing(mixed)}; "
                "`by` or `where` keeps them apart"
            )
    return pd.concat([places, found], axis=1)


def _named(wanted: dict[str, Any] | str, labels: pd.DataFrame) -> dict[str, Any]:
    """A baseline that is given by its value alone, with the column that holds it."""
    if isinstance(wanted, dict):
        return wanted
    held = {name: list(labels[name].dropna().unique()) for name in labels}
    fitting = [
        name
        for name, values in held.items()
        if any(same(each, _measure_name(wanted) if name == "y" else wanted) for each in values)
    ]
    if not fitting:
        hint = suggest(wanted, [each for values in held.values() for each in values])
        raise FigflowError(f"normalize: no series and no `x` is called '{wanted}'. {hint}")
    if fitting[1:]:
        raise FigflowError(
            f"normalize: '{wanted}' is a value of {listing(fitting)}. "
            f"Say which, as in `{{{fitting[0]}: {wanted}}}`."
        )
    return {fitting[0]: wanted}


def normalize(
    frame: pd.DataFrame,
    rows: Rows,
    wanted: dict[str, Any] | str,
    columns: Sequence[str],
    *,
    stacked: bool = False,
) -> pd.DataFrame:
    """Divide `columns` by the baseline's `y`. Call it while `x` still holds places."""
    if not wanted:
        return frame
    result, keys = rows.result, frame["series"].astype(str)
    names = dict.fromkeys(name for values in result.series.values() for name in values)
    labels = pd.DataFrame(
        {n: keys.map({k: v[n] for k, v in result.series.items()}) for n in names}, index=frame.index
    )
    if rows.x:
        order = result.extra.get("categories")
        labels[rows.x] = frame["x"].map(dict(enumerate(order))) if order else frame["x"]
    is_base, free = np.ones(len(frame), bool), list(labels)
    baseline = []
    for name, value in _named(wanted, labels).items():
        column = find_column(name, list(labels))
        if column is None:
            raise FigflowError(
                f"normalize: '{name}' is neither `x` nor in `by`. {suggest(name, labels)}"
            )
        held = labels[column].dropna().unique()
        value = _measure_name(str(value)) if column == "y" and rows.x != "y" else value
        baseline.append((name, value))
        if not any(same(each, value) for each in held):
            raise FigflowError(
                f"normalize: no chosen row has {column} '{value}'. {suggest(value, held)}"
            )
        is_base &= matching(labels[column], [value])
        free = [each for each in free if each != column and (not stacked or each == rows.x)]
    base = frame["y"].where(is_base)
    groups = [labels[each] for each in free] or np.zeros(len(frame))
    base = base.groupby(groups, dropna=False).transform("sum", min_count=1).replace(0, np.nan)
    if (lost := (base.isna() & frame["y"].notna()).sum()) == frame["y"].notna().sum():
        raise FigflowError(f"normalize: the baseline {wanted} is empty or zero")
    if lost:
        result.notes.append(
            f"{lost:,} points have a baseline that is missing or zero, and so no value"
        )
    result.extra["baseline"] = baseline
    scaled = frame.assign(**{column: frame[column] / base for column in columns})
    if "low" in columns:  # a negative baseline turns an interval round
        ends = scaled["low"], scaled["high"]
        scaled = scaled.assign(low=np.minimum(*ends), high=np.maximum(*ends))
    return scaled


def describe(frame: pd.DataFrame, result: Computed) -> None:
    for key, values in frame.groupby("series", observed=True)["y"]:
        result.stats[str(key)] = _series.statistics(values)


def label_x(
    canvas: Canvas, computed: Computed, time_unit: str | None, axes: dict[str, Any]
) -> None:
    """A numeric x axis, which may be the run's time."""
    column, axis = computed.extra["x"], canvas.ax.xaxis
    if "span_s" in computed.extra:
        canvas.time_axis(canvas.ax, time_unit)
    else:
        unit = time_unit if column.endswith("_s") else None
        canvas.axis(axis, column, unit)
        _categories.whole_ticks(axis, column, computed.frame["x"], axes)


def label_values(canvas: Canvas, axis: Axis, extra: dict[str, Any], unit: str | None) -> None:
    if "baseline" in extra:
        base = ", ".join(_categories.names(canvas, c, [value])[0] for c, value in extra["baseline"])
        named = extra.get("headers", {}).get(extra["y"]) or canvas.words(extra["y"])
        named = re.sub(r"(?<=.)\s*[(\[].*[)\]]$", "", named)  # a ratio has no unit
        named = "Relative" if named == "Value" else f"{canvas.literal(named)} relative"
        axis.set_label_text(f"{named} to {base}")
    else:
        canvas.check_unit(extra["y"], unit)
        canvas.axis(axis, extra["y"], unit)


def label_categories(
    canvas: Canvas, axis: Axis, column: str, values: list[Any], taken_pt: float = 0
) -> None:
    names = _categories.names(canvas, column, values)
    _categories.ticks(canvas, axis, range(len(names)), names, taken_pt)
    _categories.label_axis(canvas, axis, column)
