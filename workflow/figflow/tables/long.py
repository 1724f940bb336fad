"""Any table as rows of `series`, `x` and `y`, which the kinds for plain tables start from."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from figflow.errors import FigflowError, listing
from figflow.lazy import np, pd
from figflow.tables import columns, series
from figflow.tables.columns import Column
from figflow.tables.headers import parse_header
from figflow.tables.result import Result

if TYPE_CHECKING:
    from figflow.tables.selection import Selection

_MEASURE = "_measure"  # which of several `y` columns a row came from


@dataclass
class Rows:
    frame: pd.DataFrame
    result: Result
    others: pd.DataFrame
    """The table's columns that could tell rows of one point apart, row for row."""


def measure_name(column: str) -> str:
    """What the legend calls one of several `y` columns."""
    return Column.named(parse_header(column).name).label


def select(
    data: Selection, x: str | None, ys: Sequence[str], by: Sequence[str], y_key: str = "y"
) -> Rows:
    """The chosen rows. With no `by`, runs and devices are kept apart."""
    name = data.table_with([*ys, *([x] if x else [])])
    x = x and data.column(name, x, "x")
    ys = list(dict.fromkeys(data.column(name, each, y_key) for each in ys))
    frame = data.table(name)
    by = list(dict.fromkeys(data.column(name, each, "by") for each in by))
    if not by:
        devices = "device" in frame and frame["device"].nunique() > 1
        by = [c for c in dict.fromkeys([*data.run_columns(), *["device"] * devices]) if c != x]
    if (common := columns.shared([*map(data.record, ys)])) is None:
        raise FigflowError(
            f"y: {listing(ys)} are in different units, and cannot share an axis. "
            "Give each a panel, or state their units with `units`."
        )
    result = Result(x=data.record(x or ""), y=common, by=[*map(data.record, by)])
    if x and (empty := frame[x].isna()).any():
        if empty.all():
            raise FigflowError(f"x: none of the chosen rows has a value of '{x}'")
        result.notes.append(
            f"{empty.sum():,} of the {len(frame):,} rows have no {x}, and are left out"
        )
        frame = frame[~empty].reset_index(drop=True)
    values = [series.numbers(frame, column, y_key).to_numpy() for column in ys]
    for column, own in zip(ys, values, strict=True):
        if (missing := np.count_nonzero(~np.isfinite(own))) == len(own):
            raise FigflowError(f"{y_key}: none of the chosen rows has a value of '{column}'")
        if missing:
            result.notes.append(
                f"{missing:,} of the {len(own):,} rows have no {column}, and are left out"
            )
    if len(ys) > 1:
        frame = pd.concat([frame.assign(**{_MEASURE: column}) for column in ys], ignore_index=True)
        data, by = data.narrowed(_MEASURE, *ys), [*by, _MEASURE]
    keys, result.series = series.split(data, frame, by)
    for each in result.series.values():
        if _MEASURE in each.values:
            each.values["y"] = measure_name(each.values.pop(_MEASURE))
    y = np.concatenate(values)
    made = {"series": keys, "x": frame[x] if x else 0, "y": np.where(np.isfinite(y), y, np.nan)}
    settings = ("batch_size", "ratio", "budget_bytes", "device", "rank", *data.run_columns())
    others = [c for c in frame if c in settings or pd.api.types.is_string_dtype(frame[c].dtype)]
    others = [c for c in others if c not in (x, *by, "status", "message", "job", "name")]
    return Rows(pd.DataFrame(made), result, frame[others])


def numeric_x(data: Selection, rows: Rows) -> None:
    x = rows.result.x.name
    if pd.api.types.is_datetime64_any_dtype(rows.frame["x"]):
        raise FigflowError(
            f"x: '{x}' holds dates. Make it the clock with `columns: {{time: {x}}}`, "
            "and use `x: time`."
        )
    values = series.numbers(rows.frame["x"].to_frame(x), x, "x")
    if endless := np.count_nonzero(np.isinf(values)):
        rows.result.notes.append(f"{endless:,} rows have an infinite {x}, and are left out")
    rows.frame = rows.frame.assign(x=values)[np.isfinite(values)]
    if x == "time_s" and all(run.index["extent_s"] for run in data.runs):
        rows.result.span = data.span()


def categorical_x(data: Selection, rows: Rows) -> None:
    """Replace `x` by its place in the column's order."""
    x = rows.result.x
    series.check_categories(rows.frame["x"].nunique(), "x", x.name)
    places, order = series.places(data, x.name, rows.frame["x"])
    rows.frame, rows.result.x = rows.frame.assign(x=places), replace(x, order=tuple(order))


def name_x(frame: pd.DataFrame, x: Column) -> pd.DataFrame:
    """Put the categories back in `x`, and their places in `_place`."""
    values = pd.Series(x.order)
    values = values.map(str) if values.dtype == object else values
    return frame.assign(_place=frame["x"], x=values.to_numpy()[frame["x"].to_numpy(int)])
