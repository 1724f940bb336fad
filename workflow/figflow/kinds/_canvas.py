"""What a kind's `draw` gets: its place on the page, the series' looks, and the legend."""

from __future__ import annotations

import re
import warnings
from typing import TYPE_CHECKING, Any

import figstyle
from figflow import quantities
from figflow.errors import FigflowError, suggest
from figflow.kinds._looks import Looks, SeriesLook, ink_on, paler
from figflow.stats import curves
from figstyle.units import MEMORY, TIME

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis
    from matplotlib.figure import Figure
    from matplotlib.gridspec import SubplotSpec

    from figflow.kinds import Computed
    from figflow.spec.figures import Panel

_UNITS = {"_ms": "ms", "_us": "µs", "_percent": "%", "_w": "W", "_c": "°C", "_mhz": "MHz"}
_UNITS |= {"_ns": "ns", "_sec": "s", "_seconds": "s", "_hours": "h"}
_UNITS |= {f"_{name.lower()}": name for name in quantities.BYTES if name not in ("B", "KB")}
_ACRONYMS = ("jct", "gpu", "cpu", "id")
_TEXTS = ("xlabel", "ylabel", "title", "xticklabels", "yticklabels")
_PLACES = ("xlim", "ylim", "xticks", "yticks", "xbound", "ybound")


def _number(value: Any, unit: str | None = None) -> Any:
    """A place on an axis whose numbers are in `unit`, or else in seconds or bytes."""
    if isinstance(value, list):
        return [_number(each, unit) for each in value]
    if not isinstance(value, str):
        return value
    sized = value.lower().endswith("b")
    try:
        number = quantities.byte_count(value) if sized else quantities.seconds(value)
    except ValueError:
        raise FigflowError(
            f"axes: {value!r} should be a number, a size (12GiB) or a time (2s)"
        ) from None
    if unit is None or not value[-1].isalpha():
        return number
    if unit not in (sizes := (MEMORY if sized else TIME).sizes):
        raise FigflowError(f"axes: {value} has no place on an axis in {unit}")
    return number / sizes[unit]


def _literal(value: Any) -> Any:
    if isinstance(value, list):
        return [_literal(each) for each in value]
    if re.search(r"\$[^$]*[\\^_][^$]*\$", str(value)):
        warnings.warn(
            f"axes: {value} is printed as it is. Type the symbol, or set maths in a `tweak`.",
            stacklevel=1,
        )
    return "" if value is None else figstyle.literal(value)


def _suffix(column: str) -> str:
    """The end of a name that gives a unit which is shown as it is. `variant_c` has none."""
    suffix = column[column.rfind("_") :]
    doubtful = suffix == "_c" and "temp" not in column
    return suffix if suffix in _UNITS and not doubtful and "_per" + suffix not in column else ""


def words(column: str) -> str:
    """A column's name as an axis label, less its unit: `queue_time_s` is "Queue time"."""
    if rate := re.fullmatch(r"(?:(.+)_)?([^_]+)_per_(s|sec|second|ms|min|h|hour)", column):
        counted = _UNITS.get(f"_{rate[2]}", rate[2])
        return (
            f"{words(rate[1])} ({counted}/{rate[3]})"
            if rate[1]
            else (f"{counted[0].upper()}{counted[1:]}/{rate[3]}")
        )
    column = column.removesuffix("_s").removesuffix("_bytes").removesuffix(_suffix(column))
    text = " ".join(word.upper() if word in _ACRONYMS else word for word in column.split("_"))
    return text[:1].upper() + text[1:]


class Canvas:
    paler, ink_on, words = staticmethod(paler), staticmethod(ink_on), staticmethod(words)
    literal = staticmethod(figstyle.literal)

    def __init__(
        self, figure: Figure, cell: SubplotSpec, looks: Looks, computed: Computed, options: Panel
    ) -> None:
        self.figure, self._cell, self._looks = figure, cell, looks
        self._computed, self._options = computed, options
        self.axes: list[Axes] = []
        self.entries: dict[str, tuple[Any, bool]] = {}
        self._units: dict[Axis, str] = {}
        self.facets = [computed]
        """What this panel and the other facets of it computed."""
        self.row, self.ends_row = cell.rowspan.start, cell.is_last_col()
        self.same_y = False
        """Set it if facets of this panel should have one y range."""
        self.shared: dict[tuple[Any, ...], list[Axes]] = {}
        """For a kind with several axes: those that share limits with all others of that key,
        which starts with "x" or "y"."""
        box = cell.get_position(figure)
        whole = cell.get_gridspec()[:, :].get_position(figure)
        self.width_in = float(figure.get_figwidth() * box.width / whole.width)
        self.height_in = float(figure.get_figheight() * box.height / whole.height)
        """The panel's size, with its labels and its share of the legend."""

    @property
    def ax(self) -> Axes:
        """The axes of a kind that has only one."""
        if not self.axes:
            self.axes.append(self.figure.add_subplot(self._cell))
        return self.axes[0]

    def split(
        self, rows: int, columns: int = 1, *, sharex: Any = False, sharey: Any = False, **grid: Any
    ) -> Any:
        """A 2-D array of axes, for a kind that has several. `grid` goes to `subgridspec`."""
        cells = self._cell.subgridspec(rows, columns, **grid)
        made: Any = cells.subplots(sharex=sharex, sharey=sharey, squeeze=False)
        self.axes += list(made.flat)
        return made

    def look(self, key: str) -> SeriesLook:
        """The look of one of `Computed.series`."""
        return self._looks.of(key, self._options.label, self._computed.details.get(key, {}))

    def name(self, column: str, value: Any) -> str:
        """What the paper calls a value, escaped: for ticks and notes."""
        return figstyle.literal(self._looks.name(column, value))

    def legend(self, handle: Any, label: str, *, last: bool = False) -> None:
        """Add to the legend. `label` must be escaped; a repeated one is listed once.

        Entries that explain a mark rather than name a series go `last`.
        """
        self.entries[label] = handle, last

    def series_legend(self, key: str, handle: Any) -> None:
        """As `legend`, but a lone series with no label of its own is left out."""
        look = self.look(key)
        if len(self._computed.series) > 1 or self._options.label or "label" in look.declared:
            self.legend(handle, look.label)

    def axis(
        self, axis: Axis, column: str, unit: str | None = None, label: str | None = None
    ) -> None:
        """Label an axis by its column, with the ticks that the column's unit calls for."""
        if label is None:
            label = self._computed.extra.get("headers", {}).get(column) or words(column)
        label = figstyle.literal(label)
        try:
            if column == "bytes" or column.endswith("_bytes"):
                figstyle.byte_axis(axis, unit, label="Memory" if label == "Bytes" else label)
            elif column.endswith("_s") and not column.endswith("_per_s"):
                figstyle.time_axis(axis, unit, label=label)
            else:
                if known := _UNITS.get(_suffix(column)):
                    self._units[axis] = known
                axis.set_label_text(f"{label} ({figstyle.literal(known)})" if known else label)
        except ValueError as error:
            raise FigflowError(f"unit: {error}") from None

    def check_unit(self, column: str, unit: str | None) -> None:
        """Refuse a `unit` that this column's axis would ignore."""
        converted = re.search(r"(^|_)bytes$|(?<!_per)_s$", column)
        known = _UNITS.get(suffix := _suffix(column))
        if unit is None or converted or unit == known or unit.lower() == suffix[1:]:
            return
        raise FigflowError(
            f"unit: only seconds and bytes can be shown in {unit}, and '{column}' is not known to "
            f"hold them. Say what its numbers are in with `units: {{{column}: {known or unit}}}` "
            "on the dataset, or name the axis with `axes: {ylabel: ...}`."
        )

    def time_axis(self, ax: Axes, unit: str | None = None) -> None:
        """Span the window, in seconds or in the run's own `time_unit`."""
        start, end = self._computed.extra["span_s"]
        if start < end:
            ax.set_xlim(start, end)
        if own := self._computed.extra.get("time_unit"):
            if unit:
                raise FigflowError(f"time_unit: this data's time is in {own}, not in seconds")
            ax.set_xlabel(f"Time ({own})")
        else:
            self.axis(ax.xaxis, "time_s", unit)

    def reduce(self, x: Any, ys: list[Any], span: tuple[float, float]) -> Any:
        """The indices of a curve's points that make a difference at this panel's printed size."""
        import numpy as np

        extra = self._computed.extra
        unit = _UNITS.get(_suffix(extra.get("x") or extra.get("column") or ""))
        limits = _number(self._options.axes.get("xlim"), unit)
        if isinstance(limits, list) and len(limits) == 2:
            low, high = (
                own if asked is None else asked for asked, own in zip(limits, span, strict=True)
            )
            span = min(low, high), max(low, high)
        if self._options.axes.get("xscale") == "log" and (x > 0).any():
            least = x[x > 0].min()
            x, span = np.log(np.maximum(x, least / 2)), tuple(np.log(np.maximum(span, least)))
        return curves.reduce(x, ys, span, curves.columns(self.width_in))

    def apply_axes(self) -> None:
        for name, written in self._options.axes.items():
            value = _literal(written) if name in _TEXTS else written
            for ax in self.axes:
                if name in _PLACES:
                    value = _number(written, self._units.get(getattr(ax, f"{name[0]}axis")))
                if not hasattr(ax, f"set_{name}"):
                    if callable(getattr(ax, name, None)):
                        raise FigflowError(
                            f"axes: '{name}' is no setting of `Axes.set`. "
                            f"Call `axes[0].{name}(...)` in a `tweak`."
                        )
                    known = [method[4:] for method in dir(ax) if method.startswith("set_")]
                    raise FigflowError(
                        f"axes: there is no setting '{name}'. {suggest(name, known)}"
                    )
                if (
                    name in ("xlabel", "ylabel")
                    and len(self.axes) > 1
                    and not getattr(ax, f"get_{name}")()
                ):
                    continue
                try:
                    ax.set(**{name: value})
                except (ValueError, TypeError, AttributeError) as error:
                    raise FigflowError(f"axes: {name}: {error}") from None
                if name in ("xlim", "ylim"):
                    _check_limits(ax, name[0])


def _check_limits(ax: Axes, side: str) -> None:
    """Limits are in the column's unit, whatever unit the ticks show."""
    low, high = sorted(getattr(ax, f"get_{side}lim")())
    least, most = getattr(ax.dataLim, f"interval{side}")
    if least <= most and (least > high or most < low or 0 < high < most / 10**5):
        warnings.warn(
            f"axes: {side}lim is {low:g} to {high:g}, and the data is {least:g} to {most:g}. "
            "Bare numbers are in the column's unit; other units are written as in 12GiB or 5min.",
            stacklevel=1,
        )
