"""What a kind's `draw` gets: its place on the page, the series' looks, and the legend."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import figstyle
from figflow import quantities
from figflow.errors import FigflowError, suggest
from figflow.kinds._looks import Looks, SeriesLook, ink_on, paler
from figflow.timeline import curves

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis
    from matplotlib.figure import Figure
    from matplotlib.gridspec import SubplotSpec

    from figflow.kinds import Computed
    from figflow.spec.figures import Panel

_UNITS = {"_ms": "ms", "_us": "µs", "_percent": "%", "_w": "W", "_c": "°C", "_mhz": "MHz"}
_ACRONYMS = ("jct", "gpu", "cpu", "id")
_TEXTS = ("xlabel", "ylabel", "title", "xticklabels", "yticklabels")
_PLACES = ("xlim", "ylim", "xticks", "yticks", "xbound", "ybound")


def _number(value: Any) -> Any:
    if isinstance(value, list):
        return [_number(each) for each in value]
    if not isinstance(value, str):
        return value
    try:
        return (
            quantities.byte_count(value)
            if value.lower().endswith("b")
            else quantities.seconds(value)
        )
    except ValueError:
        raise FigflowError(
            f"axes: {value!r} should be a number, a size (12GiB) or a time (2s)"
        ) from None


def _literal(value: Any) -> Any:
    if isinstance(value, list):
        return [_literal(each) for each in value]
    return "" if value is None else figstyle.literal(value)


def words(column: str) -> str:
    """A column's name as an axis label, less its unit: `queue_time_s` is "Queue time"."""
    for suffix in ("_s", "_bytes", *_UNITS):
        column = column.removesuffix(suffix)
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
        self.row = cell.rowspan.start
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
        label = figstyle.literal(words(column) if label is None else label)
        try:
            if column == "bytes" or column.endswith("_bytes"):
                figstyle.byte_axis(axis, unit, label="Memory" if label == "Bytes" else label)
            elif column.endswith("_s") and not column.endswith("_per_s"):
                figstyle.time_axis(axis, unit, label=label)
            else:
                known = [name for suffix, name in _UNITS.items() if column.endswith(suffix)]
                axis.set_label_text(f"{label} ({figstyle.literal(known[0])})" if known else label)
        except ValueError as error:
            raise FigflowError(f"unit: {error}") from None

    def time_axis(self, ax: Axes, unit: str | None = None) -> None:
        """Span the window, in seconds or in the run's own `time_unit`."""
        start, end = self._computed.extra["span_s"]
        if start < end:
            ax.set_xlim(start, end)
        if own := self._computed.extra.get("time_unit"):
            ax.set_xlabel(f"Time ({own})")
        else:
            self.axis(ax.xaxis, "time_s", unit)

    def reduce(self, x: Any, ys: list[Any], span: tuple[float, float]) -> Any:
        """The indices of a curve's points that make a difference at this panel's printed size."""
        import numpy as np

        limits = _number(self._options.axes.get("xlim"))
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
        for name, value in self._options.axes.items():
            value = (
                _number(value) if name in _PLACES else _literal(value) if name in _TEXTS else value
            )
            for ax in self.axes:
                if not hasattr(ax, f"set_{name}"):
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
