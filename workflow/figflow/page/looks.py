"""Each series' look, from `series` in paper.yaml and the style's cycle."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import figstyle
from figflow.errors import FigflowError
from figflow.lazy import mpl
from figflow.marks.mark import Style, ink_on
from figflow.tables.result import Series
from figflow.tables.series import declared

_APART_IN_GREY = 5  # the default cycle's first colours differ in lightness alone


@dataclass(frozen=True)
class SeriesLook:
    color: Any
    linestyle: Any
    marker: Any
    hatch: str | None
    dense_linestyle: Any
    """For a jagged curve, on which dashes are lost: solid, where colour is enough."""
    declared: dict[str, Any]
    """What paper.yaml sets."""

    def pen(self, *, dense: bool = False) -> Style:
        return {"color": self.color, "linestyle": self.dense_linestyle if dense else self.linestyle}

    def fill(self, among: int) -> Style:
        """For a bar or an area. It is hatched where colour might not tell it from the others."""
        cycle = [mpl.colors.to_hex(each.color) for each in figstyle.looks()]
        alike = among > 1 and mpl.colors.to_hex(self.color) in cycle[_APART_IN_GREY:]
        hatched = alike or "hatch" in self.declared or "hatch" in figstyle.cycled()
        hatch = {"hatch": self.hatch or None if hatched else None, "hatchcolor": ink_on(self.color)}
        return {"facecolor": self.color, "linewidth": 0} | hatch

    def baseline_fill(self, among: int) -> Style:
        """A baseline's bar is white and hatched in every figure, unless it is given a colour."""
        ink = {"edgecolor": "black", "hatchcolor": "black", "linewidth": 0.5, "facecolor": "white"}
        own = ink | {"hatch": self.declared.get("hatch", "/////")}
        return self.fill(among) | ({} if "color" in self.declared else own)


class Looks:
    """The looks of one figure. No two of its series get the same one while the cycle lasts."""

    def __init__(self, series: dict[str, Series], lookup: Callable[[str], Any]) -> None:
        self.lookup, self._cycle = lookup, figstyle.looks()
        self._entries = {key: declared(lookup, key, each.values) for key, each in series.items()}
        colors = [mpl.colors.to_hex(look.color) for look in self._cycle]
        self._slots: dict[str, int] = {}
        for key, entry in self._entries.items():
            _check(key, entry)
            if "color" in entry and (color := mpl.colors.to_hex(entry["color"])) in colors:
                self._slots[key] = colors.index(color)
        taken = set(self._slots.values())
        for key, entry in sorted(self._entries.items(), key=lambda item: not item[1]):
            if key not in self._slots:
                if len(taken) == len(colors):
                    taken.clear()
                wanted = entry.get("slot", 0) % len(colors)
                free = [slot for slot in (wanted, *range(len(colors))) if slot not in taken]
                self._slots[key] = free[0]
                taken.add(free[0])

    def __getitem__(self, key: str) -> SeriesLook:
        entry, slot = self._entries[key], self._slots[key]
        look = {name: entry.get(name, own) for name, own in vars(self._cycle[slot]).items()}
        dashed = "linestyle" in entry or "linestyle" in figstyle.cycled() or slot >= _APART_IN_GREY
        dense = look["linestyle"] if dashed else "solid"
        return SeriesLook(dense_linestyle=dense, declared=entry, **look)


def _check(key: str, entry: dict[str, Any]) -> None:
    try:
        if not mpl.colors.is_color_like(entry.get("color", "black")):
            raise ValueError(
                f"'{entry['color']}' is not a colour; write one like gray or \"#1f77b4\""
            )
        if set(entry.get("hatch", "")) - set("/\\|-+xXoO.*"):
            raise ValueError(f"'{entry['hatch']}' is not a hatch; write one like /// or xx")
        mpl.lines.Line2D([], [], linestyle=entry.get("linestyle", "solid"))
        mpl.markers.MarkerStyle(entry.get("marker", "o"))
    except ValueError as error:
        raise FigflowError(f"series.{key}: {error}") from None
