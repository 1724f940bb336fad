"""Each series' label and look, from `series` in paper.yaml and the style's cycle."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from matplotlib.colors import is_color_like, to_hex, to_rgb
from matplotlib.lines import Line2D
from matplotlib.markers import MarkerStyle

import figstyle
from figflow.errors import FigflowError, suggest

_APART_IN_GREY = 5  # the default cycle's first colours differ in lightness alone


@dataclass(frozen=True)
class SeriesLook:
    label: str
    """Escaped, and ready to print."""
    color: Any
    linestyle: Any
    marker: Any
    hatch: str | None
    dense_linestyle: Any
    """For a jagged curve, on which dashes are lost: solid, where colour is enough."""
    declared: frozenset[str]
    """The properties that paper.yaml sets."""


def paler(color: Any, amount: float = 0.6) -> tuple[float, ...]:
    """The colour mixed with white. Transparency would print differently on each printer."""
    return tuple(channel + (1 - channel) * amount for channel in to_rgb(color))


def ink_on(color: Any) -> str:
    """Black or white, whichever shows on this colour."""
    red, green, blue = to_rgb(color)
    return "white" if 0.299 * red + 0.587 * green + 0.114 * blue < 0.45 else "black"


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


class Looks:
    """The looks of one figure. No two of its series get the same one while the cycle lasts."""

    def __init__(self, series: dict[str, dict[str, Any]], lookup: Callable[[str], Any]) -> None:
        self._lookup, self._cycle, self._series = lookup, figstyle.looks(), series
        self._entries = {key: self._entry(key, values) for key, values in series.items()}
        colors = [to_hex(look.color) for look in self._cycle]
        self._slots: dict[str, int] = {}
        taken: set[int] = set()
        for key, entry in self._entries.items():
            self._check(key, entry)
            color = to_hex(entry["color"]) if "color" in entry else None
            if color in colors:
                self._slots[key] = colors.index(color)
                taken.add(self._slots[key])
        for key, entry in sorted(self._entries.items(), key=lambda item: not item[1]):
            if key not in self._slots:
                if len(taken) == len(colors):
                    taken.clear()
                wanted = entry.get("slot", 0) % len(colors)
                free = [slot for slot in (wanted, *range(len(colors))) if slot not in taken]
                self._slots[key] = free[0]
                taken.add(free[0])

    def _entry(self, key: str, values: dict[str, Any]) -> dict[str, Any]:
        qualified = [f"{name}={key}" for name in values] if len(values) == 1 else []
        return next(filter(None, map(self._lookup, [*qualified, key])), {})

    @staticmethod
    def _check(key: str, entry: dict[str, Any]) -> None:
        try:
            if not is_color_like(entry.get("color", "black")):
                raise ValueError(
                    f"'{entry['color']}' is not a colour; write one like gray or \"#1f77b4\""
                )
            if set(entry.get("hatch", "")) - set("/\\|-+xXoO.*"):
                raise ValueError(f"'{entry['hatch']}' is not a hatch; write one like /// or xx")
            Line2D([], [], linestyle=entry.get("linestyle", "solid"))
            MarkerStyle(entry.get("marker", "o"))
        except ValueError as error:
            raise FigflowError(f"series.{key}: {error}") from None

    def name(self, column: str, value: Any) -> str:
        """What the paper calls one value of a column. Not escaped."""
        text = "unknown" if value is None else str(value)
        return str(self._entry(text, {column: value}).get("label", text))

    def of(self, key: str, template: str | None, details: dict[str, Any]) -> SeriesLook:
        entry, values, slot = self._entries[key], self._series[key], self._slots[key]
        if "label" in entry:
            label = entry["label"]
        elif template is not None:
            label = fill(template, details | values, "label")
        else:
            label = ", ".join(self.name(name, value) for name, value in values.items()) or key
        look = vars(self._cycle[slot]) | {
            k: v for k, v in entry.items() if k not in ("slot", "label")
        }
        dashed = "linestyle" in entry or "linestyle" in figstyle.cycled() or slot >= _APART_IN_GREY
        return SeriesLook(
            label=figstyle.literal(label),
            dense_linestyle=look["linestyle"] if dashed else "solid",
            declared=frozenset(entry),
            **look,
        )
