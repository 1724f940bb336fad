"""Comparing, ordering and naming the values that tell runs and series apart."""

import re
from collections.abc import Sequence
from typing import Any

from figflow.lazy import np, pd

WHOLE = "all"  # the one series of a panel that has no `by`


def natural(value: object) -> list[tuple[float, str]]:
    """A sort key under which rank2 comes before rank10, and 0.35 before 0.5."""
    if isinstance(value, int | float):
        return [(value, "")]
    parts = re.findall(r"([0-9]+(?:\.[0-9]+)?)|([^0-9]+)", str(value))
    return [(float(digits), "") if digits else (float("inf"), text) for digits, text in parts]


def same(one: object, other: object) -> bool:
    """Whether a value in paper.yaml means a value in the data: 5, 5.0 and "5" all agree."""
    if str(one) == str(other):
        return True
    if isinstance(one, str) and isinstance(other, str):
        return False
    try:
        return float(one) == float(other)  # type: ignore[arg-type]
    except (TypeError, ValueError):
        return False


def key_of(values: Sequence[object]) -> str:
    """A series' name in the CSV and in `series`, `numbers` and `tables`."""
    return "/".join("unknown" if value is None else str(value) for value in values) or WHOLE


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def scalar(value: Any) -> Any:
    """A cell as a JSON value; a whole float as an integer, so that job 5.0 is job 5."""
    if value is None or pd.isna(value):
        return None
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        return int(value)
    return value if isinstance(value, str | int | float) else str(value)
