"""How far apart two sets of results are."""

import csv
import io
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

# Another processor may round the last digits of a sum differently. Whole numbers must be equal.
ROUNDING = 1e-12


@dataclass(frozen=True)
class Difference:
    share: float
    """Of the recorded value. Infinite if they cannot be compared as numbers, or that is zero."""
    text: str
    unlike: bool = False
    """The two do not have the same rows, so no value has a counterpart."""


def between(old: Any, new: Any, where: str) -> Difference | None:
    """None if they are the same number, or the same text."""
    if old == new:
        return None
    before, after = _number(old), _number(new)
    if before is None or after is None:
        return Difference(math.inf, f"{where}: was {_quoted(old)}, is {_quoted(new)}", unlike=True)
    if before == after:
        return None
    share = abs(after - before) / abs(before) if before else math.inf
    if share <= ROUNDING and not (isinstance(before, int) and isinstance(after, int)):
        return None
    digits = next((n for n in range(6, 17) if f"{before:.{n}g}" != f"{after:.{n}g}"), 17)
    one, other = (f"{v}" if isinstance(v, int) else f"{v:.{digits}g}" for v in (before, after))
    change = f" ({'+' if after > before else '-'}{percent(share)})" if before else ""
    return Difference(share, f"{where}: was {one}, is {other}{change}")


def percent(share: float) -> str:
    return f"{share * 100:.3g}%" if share < 1 else f"{share:.0%}"


def _number(value: Any) -> int | float | None:
    try:
        number = value if isinstance(value, int | float) else float(value)
        if not math.isfinite(number) or "_" in str(value):  # Python reads 1_0 as 10
            return None
        return int(value) if str(value).lstrip("-").isdigit() else number
    except (TypeError, ValueError, OverflowError):
        return None


def _quoted(value: Any) -> str:
    return "empty" if value in (None, "") else repr(value)


def largest(found: Iterable[Difference | None]) -> Difference | None:
    return max(filter(None, found), key=lambda each: (each.unlike, each.share), default=None)


def of_values(old: Mapping[str, Any], new: Mapping[str, Any]) -> Difference | None:
    return largest(between(old.get(name), new.get(name), name) for name in {**old, **new})


def rows(table: bytes) -> list[list[str]]:
    return [row for row in csv.reader(io.StringIO(table.decode(), newline="")) if row]


def of_tables(old: bytes, new: bytes) -> Difference | None:
    """The largest difference between two CSV files, cell by cell."""
    before, after = rows(old) or [[]], rows(new) or [[]]
    header = before[0]
    if set(header) < set(after[0]):  # a later figflow's column has nothing to be compared with
        places = [*map(after[0].index, header)]
        after = [[row[place] for place in places] for row in after]
    if header != after[0]:
        text = f"columns: were {', '.join(header)}; are {', '.join(after[0])}"
        return Difference(math.inf, text, unlike=True)
    pairs = list(enumerate(zip(before, after, strict=False), start=1))
    if len(before) != len(after):
        line = next((n for n, (one, other) in pairs if one != other), len(pairs) + 1)
        text = f"rows: were {len(before) - 1:,}, are {len(after) - 1:,}, parting at CSV line {line}"
        return Difference(math.inf, text, unlike=True)
    found = []
    for line, (one, other) in pairs:
        if one != other:
            whose = f" of {one[header.index('series')]}" if "series" in header else ""
            for column, was, now in zip(header, one, other, strict=True):
                where = f"{column}{whose}, CSV line {line}"
                if column in ("series", "panel") and was != now:  # a name, even if it is a number
                    found.append(Difference(math.inf, f"{where}: is now {now!r}", unlike=True))
                elif difference := between(was, now, where):
                    found.append(difference)
    return largest(found)
