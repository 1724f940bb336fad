"""Points of a plain table that ran out of memory or time, or failed."""

from __future__ import annotations

from figflow.lazy import np, pd
from figflow.stats.points import OK
from figflow.tables.long import MEASURE, Rows
from figflow.tables.result import Result
from figflow.tables.values import FAILURES

MOST_FAILURES = 500  # with more they are a log's events, and not a figure's points
_EXHAUSTED = ("oom", "timeout")  # a job that merely "failed" was still measured


def _said(rows: Rows) -> pd.Series | None:
    """Each row's failure: in its `status`, or in place of its value."""
    table, found = rows.table, None
    ys = table[MEASURE].unique() if MEASURE in table else rows.named[:1]
    columns = [(name, y) for y in ys for name in (y, f"{y}_status")]
    # A figure that chooses or divides by status is about those rows.
    columns += [("status", None)] * ("status" not in (*rows.named, *rows.data.where))
    for name, y in columns:
        if name in table and not pd.api.types.is_numeric_dtype(cells := rows.column(name)):
            words = {v: FAILURES.get(str(v).strip().lower()) for v in cells.dropna().unique()}
            if any(words.values()):
                own = cells.astype(object).map(words)
                own = own.where(rows.column(MEASURE) == y) if y and MEASURE in table else own
                found = own if found is None else found.fillna(own)
    return found


def find(rows: Rows) -> pd.DataFrame | None:
    """`series`, `x` and `status` of the failed points, whose rows then have no value."""
    if (said := _said(rows)) is None:
        return None
    frame = rows.frame.assign(status=said, spent=said.isin(_EXHAUSTED))
    points = frame.groupby(["series", "x"], observed=True)
    failed = points["spent"].transform("all") | (points["y"].transform("count") == 0)
    found = frame[failed & said.notna()].drop_duplicates(["series", "x"])
    if not 0 < len(found) <= MOST_FAILURES:
        return None
    rows.result.account.drop("out of memory or time", int(frame["y"][failed].count()))
    rows.frame = rows.frame.assign(y=frame["y"].mask(failed))
    return found[["series", "x", "status"]]


def label(frame: pd.DataFrame, failed: pd.DataFrame | None) -> pd.DataFrame:
    """Give each point a `status`, if any failed. Call it while `x` still holds places."""
    if failed is None:
        return frame
    places = (pd.MultiIndex.from_frame(each[["series", "x"]]) for each in (failed, frame))
    status = failed["status"].set_axis(next(places)).reindex(next(places))
    return frame.assign(status=np.where(status.isna(), OK, status))


def describe(frame: pd.DataFrame, result: Result) -> None:
    for key, status in (
        frame.groupby("series", observed=True)["status"] if "status" in frame else ()
    ):
        result.describe(str(key), {"failed": int((status != OK).sum())}, None)
