"""Legends that fit the page."""

import math
import textwrap
from collections.abc import Iterable
from typing import Any

from matplotlib.cbook import is_math_text
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.offsetbox import VPacker
from matplotlib.text import Text

from figstyle.measuring import in_points

EDGE_PT = 1.44  # kept clear at each edge of the page


def legend_above(
    fig: Figure, handles: Iterable[Any], labels: Iterable[str], **kwargs: Any
) -> Legend:
    """Add a legend above the axes, read row by row, in as few rows as the page's width allows.

    Keywords go to `Figure.legend`; `ncols` is an upper limit.
    """
    handles, labels = list(handles), list(labels)
    if not handles or len(handles) != len(labels):
        raise ValueError(
            f"a legend needs at least one handle and a label for each, "
            f"not {len(handles)} handles and {len(labels)} labels"
        )
    limit = kwargs.pop("ncols", kwargs.pop("ncol", len(labels)))
    options: dict[str, Any] = {"loc": "outside upper center", "frameon": False, **kwargs}
    legend: Any = fig.legend(handles, labels, **options)
    with in_points(fig) as renderer:
        in_rows(legend, limit, fig.bbox.width - 2 * EDGE_PT, renderer)
    return legend


def in_rows(legend: Any, limit: int, width: float, renderer: Any) -> None:
    """Have a legend read row by row, with at most `limit` columns in this width."""
    legend._figstyle_rows = (entries_of(legend), limit)
    fit_width(legend, width, renderer)


def legend_size(legend: Legend, renderer: Any) -> tuple[float, float]:
    """Width and height, without the search that `loc="best"` makes for the position."""
    box = _box(legend).get_bbox(renderer)
    return box.width, box.height


def unstretch(legend: Any) -> None:
    """Undo `mode="expand"`, which lets entries collide and has no true width until it is drawn."""
    if legend._mode == "expand":
        legend._mode = None
        _box(legend).set_width(None)
        _box(legend).get_children()[1].mode = "fixed"
        _box(legend).get_children()[1].width = None


def fit_width(legend: Legend, width: float, renderer: Any) -> None:
    """Take columns out of a legend until it is no wider than `width`."""
    columns = _columns(legend)
    by_row = hasattr(legend, "_figstyle_rows")
    if not columns or (not by_row and legend_size(legend, renderer)[0] <= width):
        return
    entries, limit = getattr(legend, "_figstyle_rows", (entries_of(legend), len(columns)))
    sep, align = columns[0].sep, columns[0].align
    counts = {math.ceil(len(entries) / rows) for rows in range(1, len(entries) + 1)}
    for count in sorted({min(count, max(limit, 1)) for count in counts}, reverse=True):
        rows = math.ceil(len(entries) / count)
        parts = [entries[i::count] if by_row else entries[i * rows :][:rows] for i in range(count)]
        columns[:] = [VPacker(pad=0, sep=sep, align=align, children=p) for p in parts if p]
        for column in columns:
            column.set_figure(legend.figure)
        legend.set_ncols(count)
        excess = legend_size(legend, renderer)[0] - width
        if excess <= 0:
            return
    longest = max(text.get_window_extent(renderer).width for text in legend.get_texts())
    for text in legend.get_texts():
        wrap(text, longest - excess, renderer)


def wrap(text: Text, length: float, renderer: Any) -> None:
    """Break level or upright text at spaces, until it is no longer than `length`."""
    words = text.get_text()
    if is_math_text(words) or (text.get_usetex() and "{" in words.replace("{}", "")):
        return  # a break could fall inside a formula or a group
    for characters in range(len(words) - 1, 0, -2):
        box = text.get_window_extent(renderer)
        if (box.height if text.get_rotation() % 180 == 90 else box.width) <= length:
            return
        lines = (
            textwrap.fill(line, characters, break_long_words=False, break_on_hyphens=False)
            for line in words.split("\n")
        )
        text.set_text("\n".join(lines))
        close_lines(text)


def close_lines(text: Any) -> None:
    """STIX asks for half a line of space between lines, which is too much in a figure."""
    if text.get_linespacing() == "normal" and "\n" in text.get_text():
        text.set_linespacing(1.1)


def _box(legend: Legend) -> Any:
    return legend.get_children()[0]


def _columns(legend: Legend) -> list[Any]:
    """The legend's own list of columns. Moving entries between them keeps every handle's look."""
    _title, body = _box(legend).get_children()
    return body.get_children()


def entries_of(legend: Legend) -> list[Any]:
    """The boxes that each hold a key and its label, column by column."""
    return [entry for column in _columns(legend) for entry in column.get_children()]
