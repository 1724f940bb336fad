"""Keep a script's figure in the paper's look: the script says what is shown, and the sheets how."""

import inspect
import math
import re
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import reduce
from itertools import cycle, islice
from typing import Any, cast

import matplotlib as mpl
import matplotlib.style
import numpy as np
from cycler import Cycler, cycler
from matplotlib.axes import Axes
from matplotlib.collections import Collection, PathCollection
from matplotlib.figure import Figure, FigureBase
from matplotlib.font_manager import FontProperties
from matplotlib.legend import Legend
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.text import Text
from matplotlib.ticker import FuncFormatter

from figflow.page.composing import default_height
from figflow.scripts.auditing import replaced
from figstyle import style

# The rcParams that a script may set, since they change what its figure says.
_THE_SCRIPTS = re.compile(
    r"figure\.(figsize|subplot\..*|constrained_layout\.use)|hist\..*|contour\.(?!linewidth).*"
    r"|image\.(cmap|origin|aspect|interpolation|lut)|date\..*|timezone|pcolor.*|scatter\.marker"
    r"|boxplot\.(notch|vertical|whiskers|bootstrap|patchartist|show.*|meanline)|text\.parse_math"
    r"|axes\.(prop_cycle|grid.*|.margin|autolimit_mode|formatter\.(?!use_locale).*)"
    r"|lines\.(linestyle|marker)|legend\.loc|.tick\.(minor\.visible|label(top|bottom|left|right))"
)
_TEXT_SIZES = ("font.size", "axes.labelsize", "axes.titlesize", "figure.titlesize")
HEIGHTS_IN = (1.0, 9.0)  # the least that leaves room for labels, and a page's text height
_DENSEST_HATCH = 6
_TEX_FONT = re.compile(r"\\(textbf|textit|emph|textrm|textsf|texttt|textsc)\{([^{}]*)\}")


def nothing(*_: Any, **__: Any) -> None:
    """Stands in for a call that has no place in a build."""


def _points(key: str) -> float:
    return FontProperties(size=mpl.rcParams[key]).get_size_in_points()  # type: ignore[index]


def _in_theme() -> bool:
    """Whether seaborn is setting its theme, whose colours and grid no one asked for."""
    frame = inspect.currentframe()
    while frame and frame.f_code.co_name != "set_theme":
        frame = frame.f_back
    return frame is not None


@contextmanager
def holding(width_in: float, height_in: float | None) -> Iterator[dict[str, Any]]:
    """Undo changes of style as a script makes them. Yields the rcParams that it asks for."""
    asked: dict[str, Any] = {}
    store, set_size = mpl.RcParams.__setitem__, FontProperties.set_size
    add_colorbar, add = FigureBase.colorbar, Cycler.__add__
    least, most = style.active_venue().min_font_pt, max(map(_points, _TEXT_SIZES))
    # Scripts are written for matplotlib's own layout, in which `subplots_adjust` works.
    start: Any = {
        "figure.constrained_layout.use": False,
        "figure.figsize": (width_in, height_in or default_height(width_in)),
    }

    def hold(params: Any, key: Any, value: Any) -> None:
        if params is not mpl.rcParams:
            store(params, key, value)
        elif _THE_SCRIPTS.fullmatch(key) and (key == "figure.figsize" or not _in_theme()):
            store(params, key, value)
            if params._get(key) == mpl.rcParamsDefault[key]:  # as `rcdefaults()` leaves it
                params._set(key, paper[key])
        else:  # also a key that matplotlib has since removed
            asked[key] = value
            if key in paper:
                params._set(key, paper[key])

    def legible(font: FontProperties, size: Any) -> None:
        set_size(font, size)
        set_size(font, min(max(font.get_size_in_points(), least), max(most, least)))

    def colorbar(figure: Any, mappable: Any, cax: Any = None, ax: Any = None, **rest: Any) -> Any:
        # Only constrained layout can make room for labels around a bar that several axes share.
        first = not any(hasattr(each, "_colorbar") for each in figure.axes)
        if first and cax is None and np.iterable(ax) and isinstance(figure, Figure):
            figure.set_layout_engine("constrained")
            vars(figure).update(tight_layout=nothing, subplots_adjust=nothing)
        return add_colorbar(figure, mappable, cax, ax, **rest)

    def added(one: Any, other: Any) -> Any:
        # A script counts on as many colours as its author had, which is seldom the paper's number.
        own = paper["axes.prop_cycle"]
        if isinstance(other, Cycler) and own in (one, other):
            other = other if one == own else one
            table = {k: list(islice(cycle(v), len(other))) for k, v in own.by_key().items()}
            return reduce(add, (cycler(*column) for column in (table | other.by_key()).items()))
        return add(one, other)

    with mpl.rc_context(start), ExitStack() as stack:
        paper = dict(dict.items(mpl.rcParams))
        stack.enter_context(replaced(mpl.RcParams, "__setitem__", hold))
        stack.enter_context(replaced(FontProperties, "set_size", legible))
        stack.enter_context(replaced(FigureBase, "colorbar", colorbar))
        for method in ("__add__", "__iadd__"):
            stack.enter_context(replaced(Cycler, method, added))
        for module in (matplotlib.style, style):
            stack.enter_context(replaced(module, "use", nothing))
        yield asked


def has_callbacks(figure: Figure) -> bool:
    """Whether some of its tick labels come from a function, called only as it is drawn."""
    axes = [child for ax in figure.axes for child in (ax, *ax.child_axes)]
    formatters = [axis.get_major_formatter() for ax in axes for axis in (ax.xaxis, ax.yaxis)]
    return len(axes) > len(figure.axes) or any(
        isinstance(each, FuncFormatter) and inspect.isfunction(each.func) for each in formatters
    )


def finish(figure: Figure, width_in: float, height_in: float | None, asked: dict[str, Any]) -> None:
    """Bring a figure to its size in the paper, with strokes and text to suit."""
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
            text.set_fontsize(min(float(text.get_fontsize()), _points("legend.fontsize")))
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
    usual = _points("xtick.labelsize")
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
