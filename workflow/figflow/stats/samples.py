"""The statistics that `numbers` and `tables` can ask of a sample."""

from __future__ import annotations

from typing import Any

from figflow.lazy import np, pd
from figflow.tables.result import Result

SHARES = {"min": 0, "median": 50, "p90": 90, "p95": 95, "p99": 99, "max": 100}


def statistics(values: Any) -> dict[str, float]:
    """Empty cells are left out."""
    values = np.asarray(values, float)
    values = values[np.isfinite(values)]
    if not len(values):
        return {"count": 0}
    found = dict(zip(SHARES, np.percentile(values, list(SHARES.values())).tolist(), strict=True))
    return {"count": len(values), "mean": float(values.mean()), "sum": float(values.sum())} | found


def describe(frame: pd.DataFrame, result: Result) -> None:
    """Give each series the statistics of its `y`."""
    for key, values in frame.groupby("series", observed=True)["y"]:
        result.describe(str(key), statistics(values), result.y.unit)
