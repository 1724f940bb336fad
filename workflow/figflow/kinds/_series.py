"""Dividing a table into series, and describing them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from figflow.errors import FigflowError
from figflow.lazy import np, pd
from figflow.tables.rows import rank, scalar
from figflow.tables.values import WHOLE, key_of

if TYPE_CHECKING:
    from figflow.tables.selection import Selection

MAX_SERIES = 2000


def sorter(data: Selection, by: Sequence[str]) -> Callable[[Sequence[Any]], Any]:
    """Series go in the order in which `where` lists them, and otherwise in natural order."""
    return lambda values: [
        rank(value, data.where.get(name, ())) for name, value in zip(by, values, strict=True)
    ]


def split(
    data: Selection, frame: pd.DataFrame, by: Sequence[str]
) -> Iterator[tuple[str, dict[str, Any], pd.DataFrame]]:
    """Each series' key, its values of `by`, and its rows."""
    if not by:
        yield WHOLE, {}, frame
        return
    grouped = frame.groupby(list(by), sort=False, dropna=False)
    check_count(grouped.ngroups, by)
    groups = {tuple(map(scalar, values)): rows for values, rows in grouped}
    for values in sorted(groups, key=sorter(data, by)):
        yield key_of(values), dict(zip(by, values, strict=True)), groups[values]


def check_count(count: int, by: Sequence[str]) -> None:
    if count > MAX_SERIES:
        raise FigflowError(
            f"by: {', '.join(by)} gives {count:,} series, and the limit is {MAX_SERIES:,}. "
            "Choose some with `where`."
        )


def constants(rows: pd.DataFrame) -> dict[str, Any]:
    """The columns that have one value in all these rows, which a `label` can therefore use."""
    if rows.empty:
        return {}
    first = rows.iloc[0]
    if len(rows) == 1:
        return {name: scalar(rows[name].iloc[0]) for name in rows}
    steady = [name for name in rows if rows[name].head(64).nunique(dropna=False) == 1]
    return {name: scalar(first[name]) for name in steady if rows[name].nunique(dropna=False) == 1}


def groupings(rows: pd.DataFrame) -> list[str]:
    """The text columns that divide these rows into a few groups, as a system's name does."""
    texts = [name for name in rows if pd.api.types.is_string_dtype(rows[name].dtype)]
    return [name for name in texts if 1 < rows[name].nunique() <= min(12, len(rows) / 2)]


def numbers(frame: pd.DataFrame, column: str, option: str) -> pd.Series:
    """A column that must be numeric."""
    values = frame[column]
    if not pd.api.types.is_numeric_dtype(values):
        bad = values[pd.to_numeric(values, errors="coerce").isna() & values.notna()]
        if len(bad):
            few = len(bad) < int(values.count())
            raise FigflowError(
                f"{option}: '{column}' should hold numbers, but holds {bad.iloc[0]!r}"
                + (". If that means no value, list it under the dataset's `missing`." * few)
            )
    return pd.to_numeric(values).astype(float)


def statistics(values: Any) -> dict[str, float]:
    """The usual statistics of a sample, with its empty cells left out."""
    values = np.asarray(values, float)
    values = values[np.isfinite(values)]
    if not len(values):
        return {"count": 0}
    shares = {"min": 0, "median": 50, "p90": 90, "p95": 95, "p99": 99, "max": 100}
    found = dict(zip(shares, np.percentile(values, list(shares.values())).tolist(), strict=True))
    return {"count": len(values), "mean": float(values.mean()), "sum": float(values.sum())} | found
