"""The one order of series, categories and facets."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from figflow.lazy import pd
from figflow.tables.values import natural, same, scalar


def ranking(first: Sequence[Any] = (), written: Iterable[Any] = ()) -> Callable[[Any], Any]:
    """A sort key: the values in `first`, then numbers ascending, then text as `written`.

    Other text is in natural order, and an empty value is last.
    """
    places = {value: n for n, value in enumerate(written) if isinstance(value, str)}

    def rank(value: Any) -> Any:
        listed = next((n for n, each in enumerate(first) if same(each, value)), len(first))
        place = places.get(value, len(places)) if isinstance(value, str) else -1
        return value is None, listed, place, natural(value)

    return rank


def in_order(values: Any, rank: Callable[[Any], Any] | None = None) -> list[Any]:
    """The distinct values, as JSON values."""
    distinct = values.unique() if isinstance(values, pd.Series) else values
    return sorted(dict.fromkeys(map(scalar, distinct)), key=rank or ranking())
