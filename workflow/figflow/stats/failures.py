"""Points of a plain table that ran out of memory or time, or failed."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from figflow.lazy import np, pd
from figflow.stats import marked
from figflow.stats.points import OK
from figflow.tables.long import measure_name
from figflow.tables.values import FAILURES, scalar

if TYPE_CHECKING:
    from figflow.tables.result import Result

_EXHAUSTED = ("oom", "timeout")  # a row that merely "failed" may still have been measured


def sources(columns: Sequence[str], y: str) -> list[str]:
    """The columns that can say why `y` has no value."""
    return [name for name in (f"{y}_status", "status") if name in columns]


def said(table: pd.DataFrame, y: str) -> pd.Series:
    """Each row's failure, or None."""
    found = pd.Series(None, table.index, object)
    for name in (*sources(list(table), y), y):
        if not pd.api.types.is_numeric_dtype(column := table[name]):
            words = {v: FAILURES.get(str(v).strip().lower()) for v in column.dropna().unique()}
            found = found.where(found.notna(), column.astype(object).map(words))
    return found


def find(result: Result, table: pd.DataFrame, ys: Sequence[str]) -> marked.Records:
    """Give the frame a `status`, and return the failed points."""
    failed = []
    for y in ys:
        if not (words := said(table, y)).notna().any():
            continue
        keys, places = marked.behind(result, table, result.x.name, "status")
        reasons, known = (
            words.to_numpy(),
            pd.to_numeric(table[y], errors="coerce").notna().to_numpy(),
        )
        bad, own = words.notna().to_numpy(), [key for key in keys if key != result.x.name]
        series = {
            tuple(each.values.get(key) for key in own): name
            for name, each in result.series.items()
            if len(ys) == 1 or each.values.get("y") == measure_name(y)
        }
        for point, at in ((point, at) for point, at in places.items() if bad[at].any()):
            values, status = dict(zip(keys, point, strict=True)), reasons[at][bad[at]][0]
            name, x = series.get(tuple(values[key] for key in own)), values[result.x.name]
            whole = bad[at].all() and status in _EXHAUSTED and "status" not in keys
            if name is not None and x is not None and (whole or not known[at].any()):
                failed.append({"series": name, "x": x, "status": status})
    return _enter(result, failed) if failed else []


def _enter(result: Result, failed: marked.Records) -> marked.Records:
    frame, left = result.frame, {(each["series"], str(each["x"])): each for each in failed}
    points: Any = zip(frame["series"], map(str, map(scalar, frame["x"])), strict=True)
    status = [left[at]["status"] if at in left else OK for at in points]
    result.frame = frame.assign(status=np.array(status, object))
    for key, count in pd.Series([each["series"] for each in failed]).value_counts().items():
        result.describe(str(key), {"count": 0} | result.stats.get(str(key), {}), None)
        result.describe(str(key), {"failed": int(count)}, None)
    return failed
