"""Numbers along an axis: short, and clear of one another."""

import math
from typing import Any

from matplotlib import ticker

from figflow.page.ticks import size_pt, width_pt

_SUFFIXES = {0: "", 3: "k", 6: "M", 9: "G", 12: "T"}


class Whole(ticker.ScalarFormatter):
    """Each tick says its whole number, as 12M or 3e21, with no factor in the panel's corner."""

    _power: int | None = None
    """Of ten, where matplotlib would print a factor."""

    def set_locs(self, locs: Any) -> None:
        super().set_locs(locs)
        low, high = sorted(self.axis.get_view_interval()) if self.axis else (0, 0)
        top, self._power = max((abs(x) for x in locs if low <= x <= high), default=0), None
        if top and super().get_offset():
            power = math.floor(math.log10(top))
            self._power = power // 3 * 3 if power // 3 * 3 in _SUFFIXES else power
            self._power *= not (1 < top < 1e15 and high - low < top / 200)

    def __call__(self, x: float, pos: int | None = None) -> str:
        if self._power is None:
            return super().__call__(x, pos)
        digits = f"{round(x / 10.0**self._power, 12) + 0:,.15g}"
        suffix = _SUFFIXES.get(self._power, f"e{self._power}")
        return self.fix_minus(digits + suffix * (digits != "0"))

    def get_offset(self) -> str:
        return super().get_offset() if self._power is None else ""


class Spaced(ticker.AutoLocator):
    """matplotlib allows each label three ems, however long it is."""

    axis: Any

    def __call__(self) -> Any:
        places = super().__call__()
        (low, high), axes = sorted(self.axis.get_view_interval()), self.axis.axes
        length_pt = axes.bbox.width * 72 / axes.figure.dpi
        for bins in range(len(places) - 2, 0, -1):
            texts = self.axis.get_major_formatter().format_ticks(places)
            longest = max(texts, key=len)
            step_pt = length_pt * (places[1] - places[0]) / (high - low)
            if len(longest) < 5 or width_pt(longest) + 0.8 * size_pt() <= step_pt:
                break
            places = ticker.MaxNLocator(bins, steps=[1, 2, 2.5, 5, 10]).tick_values(low, high)
        return places


def tidy(axis: Any) -> None:
    """Replace only matplotlib's own choices."""
    formatter = axis.get_major_formatter()
    if type(formatter) is ticker.ScalarFormatter and not formatter.get_useOffset():
        axis.set_major_formatter(Whole(usetex=False, useMathText=False))
    if type(axis.get_major_locator()) is ticker.AutoLocator and axis.axis_name == "x":
        axis.set_major_locator(Spaced())
