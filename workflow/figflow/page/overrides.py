"""A panel's `axes`: what the author passes to `Axes.set`."""

from __future__ import annotations

import re
import warnings
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import figstyle
from figflow.errors import FigflowError, suggest
from figflow.spec.texts import text_of
from figflow.tables.account import doubt
from figstyle.units import BYTE, SECOND, UNITS, amount

if TYPE_CHECKING:
    from matplotlib.axes import Axes

SCALES = ("xscale", "yscale")
_TEXTS = ("xlabel", "ylabel", "title", "xticklabels", "yticklabels")
_PLACES = ("xlim", "ylim", "xticks", "yticks", "xbound", "ybound")


def place(value: Any, unit: str | None) -> Any:
    """A place on an axis whose numbers are in `unit`; with none, in seconds or bytes."""
    if isinstance(value, list):
        return [place(each, unit) for each in value]
    if not isinstance(value, str):
        return value
    for to in [UNITS[unit]] if unit else [SECOND, BYTE]:
        with suppress(ValueError):
            return amount(value, to, "")
    if unit and place(value, None) is not None:
        raise FigflowError(f"axes: {value} has no place on an axis in {unit}")
    raise FigflowError(f"axes: {value!r} should be a number, a size (12GiB) or a time (2s)")


def _literal(value: Any) -> Any:
    if isinstance(value, list):
        return [_literal(each) for each in value]
    if isinstance(value, dict):
        return figstyle.literal(text_of(value))
    if re.search(r"\$[^$]*[\\^_][^$]*\$", str(value)):
        warnings.warn(
            f"axes: {value} is printed as it is. For maths, write {{math: '{value}'}}.",
            stacklevel=1,
        )
    return "" if value is None else figstyle.literal(value)


def apply(ax: Axes, settings: dict[str, Any], units: dict[str, str | None]) -> None:
    """`units` has those of `x` and `y`."""
    for name, value in settings.items():
        if not hasattr(ax, f"set_{name}"):
            if callable(getattr(ax, name, None)):
                raise FigflowError(
                    f"axes: '{name}' is no setting of `Axes.set`. "
                    f"Call `axes[0].{name}(...)` in a `tweak`."
                )
            known = [method[4:] for method in dir(ax) if method.startswith("set_")]
            raise FigflowError(f"axes: there is no setting '{name}'. {suggest(name, known)}")
        value = place(value, units.get(name[0])) if name in _PLACES else value
        try:
            ax.set(**{name: _literal(value) if name in _TEXTS else value})
        except (ValueError, TypeError, AttributeError) as error:
            raise FigflowError(f"axes: {name}: {error}") from None
        if name in ("xlim", "ylim"):
            _check_limits(ax, name[0])


def _check_limits(ax: Axes, side: str) -> None:
    """Limits are in the column's unit, whatever unit the ticks show."""
    low, high = sorted(getattr(ax, f"get_{side}lim")())
    least, most = getattr(ax.dataLim, f"interval{side}")
    if least <= most and (least > high or most < low or 0 < high < most / 10**5):
        doubt(
            "hidden-data",
            f"axes: {side}lim is {low:g} to {high:g}, and the data is {least:g} to {most:g}",
            "Bare numbers are in the column's unit; other units are written as in 12GiB or 5min.",
        )
