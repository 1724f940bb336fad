"""Rows of a table that hold the values named in paper.yaml."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from figflow.lazy import np, pd
from figflow.tables.values import natural, same


def matching(column: pd.Series, wanted: Sequence[Any]) -> np.ndarray:
    if column.dtype.kind in "iuf" and all(type(each) in (int, float) for each in wanted):
        return column.isin(wanted).to_numpy(bool)
    values = column.dropna().unique()
    return column.isin([v for v in values if any(same(v, each) for each in wanted)]).to_numpy(bool)


def scalar(value: Any) -> Any:
    """A cell as a JSON value; a whole float as an integer, so that job 5.0 is job 5."""
    if value is None or pd.isna(value):
        return None
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        return int(value)
    return value if isinstance(value, str | int | float) else str(value)


def rank(value: Any, first: Sequence[Any] = ()) -> Any:
    """A sort key: the values in `first` as listed there, then the rest in natural order."""
    listed = next((n for n, each in enumerate(first) if same(each, value)), len(first))
    return value is None, listed, natural(value)


def in_order(values: Any, first: Sequence[Any] = ()) -> list[Any]:
    distinct = {scalar(value) for value in pd.Series(values).drop_duplicates()} - {None}
    return sorted(distinct, key=lambda value: rank(value, first))
