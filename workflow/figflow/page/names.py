"""Values as a reader would write them."""

from collections.abc import Iterable, Sequence
from typing import Any

from figflow.errors import FigflowError, suggest
from figflow.tables.columns import Column
from figflow.tables.values import is_number, key_of
from figstyle.units import format_bytes


def byte_system(sizes: Iterable[Any]) -> str:
    """`decimal` if sizes were chosen in GB, and otherwise `binary`."""
    known = [size for size in sizes if is_number(size) and size > 0]
    in_decimal = [size % 10 ** max(len(str(int(size))) - 3, 3) == 0 for size in known]
    return "decimal" if known and all(in_decimal) else "binary"


def size(count: float, unit: str | None) -> str:
    try:
        return format_bytes(count, unit or "binary")
    except ValueError as error:
        raise FigflowError(f"unit: {error}") from None


def texts(column: Column, values: Sequence[Any], unit: str | None = None) -> list[str]:
    """No two different values are alike. Not escaped."""
    exact, system = [key_of([value]) for value in values], unit or byte_system(values)

    def short(value: float) -> str:
        if column.unit == "B":
            return size(value, system)
        return f"{value:.6g}" if isinstance(value, float) else str(value)

    made = [short(v) if is_number(v) else text for v, text in zip(values, exact, strict=True)]
    return made if len(set(made)) == len(set(exact)) else exact


def fill(template: str, columns: dict[str, Any], option: str) -> str:
    try:
        return template.format_map(columns)
    except KeyError as error:
        name = error.args[0]
        raise FigflowError(
            f"{option}: '{name}' has no single value here. {suggest(name, columns)}"
        ) from None
    except (ValueError, TypeError) as error:
        raise FigflowError(f"{option}: {template!r} cannot be filled in: {error}") from None
