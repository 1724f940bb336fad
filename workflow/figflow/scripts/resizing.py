"""Bring a script's finished figure to its size in the paper, with strokes and text to suit."""

import math
import re
import warnings
from collections import Counter
from typing import Any, cast

import matplotlib as mpl
import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import Collection, PathCollection
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.text import Text
from matplotlib.ticker import FuncFormatter

from figflow.scripts.restyle import points
from figstyle import style

HEIGHTS_IN = (1.0, 9.0)  # the least that leaves room for labels, and a page's text height
_DENSEST_HATCH = 6
_TEX_FONT = re.compile(r"\\(textbf|textit|emph|textrm|textsf|texttt|textsc)\{([^{}]*)\}")


def finish(figure: Figure, width_in: float, height_in: float | None, asked: dict[str, Any]) -> None:
    """`asked` is from `restyle.holding`."""
    ratio = width_in / figure.get_figwidth()
    scale = min(ratio, 1.0)
    shaped = round(float(np.clip(figure.get_figheight() * ratio, *HEIGHTS_IN)), 3)
    figure.set_size_inches(width_in, height_in or shaped, forward=False)
    from_tex = bool(asked.get("text.usetex")) and not mpl.rcParams["text.usetex"]
    for ax in figure.findobj(Axes):
        for axis in (ax.xaxis, ax.yaxis):
            _ticks(axis, scale, from_tex)
    _hatches(figure, scale)
    for legend in figure.findobj(Legend):
        for text in legend.get_texts():
            text.set_fontsize(min(float(text.get_fontsize()), points("legend.fontsize")))
    for artist in dict.fromkeys(figure.findobj()):
        if isinstance(artist, Text):
            _text(artist, from_tex)
            _strokes(getattr(artist, "arrow_patch", None), scale)
            _strokes(artist.get_bbox_patch(), scale)
        else:
            _strokes(artist, scale)


def _hatches(figure: Figure, scale: float) -> None:
    """A hatch has a fixed size, so it is repeated to shrink with the page: all by one factor."""
    shapes: list[Any] = figure.findobj(lambda each: isinstance(each, Patch | Collection))
    own = {each.hatch for each in style.looks()}
    hatched = [each for each in dict.fromkeys(shapes) if each.get_hatch() not in {None, "", *own}]
    densest = max((max(Counter(each.get_hatch()).values()) for each in hatched), default=1)
    times = max(min(math.ceil(1 / scale - 0.2), _DENSEST_HATCH // densest), 1)
    for each in hatched:
        each.set_hatch(each.get_hatch() * times)


def _ticks(axis: Any, scale: float, from_tex: bool) -> None:
    usual = points("xtick.labelsize")
    least = style.active_venue().min_font_pt
    for which, ticks in (("major", axis.majorTicks), ("minor", axis.minorTicks)):
        size = max(min(ticks[0].label1.get_fontsize(), usual), least)
        given, rc = axis.get_tick_params(which), cast(Any, mpl.rcParams)
        lengths = {
            name: _shrunk(given[name], rc[f"xtick.{which}.{key}"], scale)
            for name, key in (("length", "size"), ("width", "width"), ("pad", "pad"))
            if given.get(name, 0) > 0
        }
        axis.set_tick_params(which, labelsize=size, **lengths)
    if axis.labelpad > 0:
        axis.labelpad = _shrunk(axis.labelpad, mpl.rcParams["axes.labelpad"], scale)
    formatter = axis.get_major_formatter()
    if from_tex and isinstance(formatter, FuncFormatter):
        label = formatter.func
        formatter.func = lambda *place: _without_tex(str(label(*place)))


def _without_tex(words: str) -> str:
    parts = re.split(r"((?<!\\)\$.*?(?<!\\)\$)", words)
    for place in range(0, len(parts), 2):
        plain = re.sub(r"\\([%_&#])", r"\1", _TEX_FONT.sub(r"\2", parts[place]))
        parts[place] = re.sub(r"~|\\[ ,]", " ", plain)
        if re.search(r"\\[A-Za-z]", parts[place]):
            warnings.warn(f"'{words}' needs LaTeX; set `usetex: true` in paper.yaml", stacklevel=1)
    return "".join(parts)


def _text(text: Text, from_tex: bool) -> None:
    if text.get_fontfamily() != ["monospace"]:
        text.set_fontfamily(mpl.rcParams["font.family"])
    if from_tex or (text.get_usetex() and not mpl.rcParams["text.usetex"]):
        text.set_usetex(False)
        text.set_text(_without_tex(text.get_text()))


def _shrunk(size: Any, usual: float, scale: float, least: float = 0.0) -> Any:
    """It shrinks with the page, but not past the paper's usual size. Zero stays invisible."""
    size = np.asarray(size, float)
    fitted = np.maximum(np.minimum(size, np.maximum(size * scale, usual)), least)
    return np.where(size > 0, fitted, 0.0).tolist()


def _strokes(artist: Any, scale: float) -> None:
    least, rc = style.active_venue().min_line_pt, mpl.rcParams
    if isinstance(artist, Line2D | Patch | Collection):
        stroked: Any = artist
        stroked.set_linewidth(_shrunk(artist.get_linewidth(), rc["lines.linewidth"], scale, least))
    if isinstance(artist, Line2D):
        artist.set_markersize(_shrunk(artist.get_markersize(), rc["lines.markersize"], scale))
        edge = _shrunk(artist.get_markeredgewidth(), rc["lines.markeredgewidth"], scale, least)
        artist.set_markeredgewidth(edge)
    elif isinstance(artist, PathCollection) and np.shape(artist.get_offsets())[0] > 1:
        # Sizes that differ carry data, and must keep their proportions to those in a legend.
        sizes = artist.get_sizes()
        if len(sizes) == 1:
            artist.set_sizes(_shrunk(sizes, rc["lines.markersize"] ** 2, scale**2))
