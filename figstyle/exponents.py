"""Keeping the exponents of tick labels legible: they print at 0.7 of the label's size."""

import math
from typing import Any

from matplotlib.ticker import Formatter, LogFormatterMathtext, ScalarFormatter

from figstyle.units import positional

_SCRIPT_SCALE = 0.7
_PLAIN_RANGE = (3e-4, 3e5)  # beyond it, the zeros are harder to read than an exponent


class _PlainLogFormatter(Formatter):
    """Labels the ticks that a log formatter would, as 0.1, 1, 10 while those are short."""

    def __init__(self, original: Formatter) -> None:
        self.original = original

    def set_locs(self, locs: Any) -> None:
        self.original.set_locs(locs)

    def __call__(self, x: float, pos: int | None = None) -> str:
        label = self.original(x, pos)
        return self.fix_minus(positional(x)) if label and _is_short(self.axis) else label


def script_safe_pt(min_font_pt: float) -> float:
    """The least size of text whose exponents and subscripts are still allowed."""
    return math.ceil(10 * min_font_pt / _SCRIPT_SCALE) / 10


def keep_exponents_legible(axis: Any, min_font_pt: float) -> None:
    """Write log ticks out in full where that is short; elsewhere enlarge the labels."""
    needed_pt = script_safe_pt(min_font_pt)
    for which in ("major", "minor"):
        formatter = getattr(axis, f"get_{which}_formatter")()
        if not isinstance(formatter, LogFormatterMathtext | _PlainLogFormatter):
            continue
        if getattr(axis, f"get_{which}_ticks")(1)[0].label1.get_fontsize() >= needed_pt:
            continue
        if not _is_short(axis):
            axis.set_tick_params(which=which, labelsize=needed_pt)
        elif isinstance(formatter, LogFormatterMathtext):
            getattr(axis, f"set_{which}_formatter")(_PlainLogFormatter(formatter))
    formatter, offset = axis.get_major_formatter(), axis.get_offset_text()
    if isinstance(formatter, ScalarFormatter) and (
        formatter.get_useMathText() or offset.get_usetex()
    ):
        offset.set_fontsize(max(offset.get_fontsize(), needed_pt))


def _is_short(axis: Any) -> bool:
    low, high = sorted(axis.get_view_interval())
    smallest = getattr(axis.get_transform(), "linthresh", low)  # symlog has no tick below it
    return bool(_PLAIN_RANGE[0] <= smallest and max(-low, high) <= _PLAIN_RANGE[1])
