"""Answering matplotlib's repeated questions from memory.

One layout and one draw place each axis's ticks about 15 times, and measure each text as often.
"""

from collections.abc import Callable, Hashable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from matplotlib.axis import Axis, XAxis, YAxis
from matplotlib.font_manager import FontManager
from matplotlib.text import Text


@contextmanager
def remembering() -> Iterator[None]:
    """For a block that moves and resizes a figure's parts, but changes no style or rcParams."""
    methods: list[tuple[type, str, Callable[..., Any]]] = [
        (Axis, "_update_ticks", _ticks),
        (Axis, "_get_ticklabel_bboxes", _tick_boxes),
        (Text, "_get_layout", _by(_text)),
        (FontManager, "_find_fonts_by_props", _by(_font)),
    ]
    with ExitStack() as stack:
        for owner, name, wrap in methods:
            stack.callback(setattr, owner, name, original := getattr(owner, name))
            setattr(owner, name, wrap(original))
        yield


def _by(question: Callable[..., Hashable | None]) -> Callable[..., Any]:
    """`question` gives all that the answer depends on, or None if it cannot tell."""

    def wrap(method: Callable[..., Any]) -> Callable[..., Any]:
        answers: dict[Hashable, Any] = {}

        def remembered(*args: Any, **options: Any) -> Any:
            if (key := question(*args, **options)) is None:
                return method(*args, **options)
            if key not in answers:
                answers[key] = method(*args, **options)
            return answers[key]

        return remembered

    return wrap


def _font(_: FontManager, font: Any, *rest: Any, **options: Any) -> Hashable | None:
    return None if rest or options or isinstance(font, str) else font.copy()


def _text(text: Any, renderer: Any) -> tuple[Any, ...] | None:
    if text.get_wrap():  # its lines depend on where it stands
        return None
    return (
        type(text),
        type(getattr(renderer, "_renderer", renderer)),
        text.get_figure(root=True).dpi,
        text.get_text(),
        text.get_fontproperties().copy(),
        text.get_rotation(),
        text.get_rotation_mode(),
        text.get_horizontalalignment(),
        text.get_verticalalignment(),
        text._multialignment,
        text.get_linespacing(),
        text.get_usetex(),
        text.get_parse_math(),
    )


def _ticks(method: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """It moves the ticks too, so only its last answer for each axis holds."""
    last: dict[Axis, tuple[Any, Any]] = {}

    def state(axis: Any) -> list[Any]:
        tools = axis.major.locator, axis.major.formatter, axis.minor.locator, axis.minor.formatter
        # Axes that share a locator follow the one that it belongs to.
        panels = dict.fromkeys(getattr(own.axis, "axes", None) or axis.axes for own in tools)
        boxes = [box for ax in {axis.axes: None} | panels for box in (ax.viewLim, ax.bbox)]
        places = list(getattr(axis.major.formatter, "_locs", ()))
        return [tools, places, [box.get_points().tobytes() for box in boxes]]

    def remembered(axis: Any) -> Any:
        if type(axis) not in (XAxis, YAxis):  # polar and 3D axes move their ticks themselves
            return method(axis)
        if axis not in last or last[axis][1] != state(axis):
            last[axis] = _Placed(method(axis)), state(axis)
        return last[axis][0]

    return remembered


class _Placed(list[Any]):
    """Ticks that have not moved since `boxes` was measured."""

    boxes: Any = None


def _tick_boxes(method: Callable[..., Any]) -> Callable[..., Any]:
    def remembered(axis: Any, ticks: Any, renderer: Any) -> Any:
        if not isinstance(ticks, _Placed):
            return method(axis, ticks, renderer)
        ticks.boxes = ticks.boxes or method(axis, ticks, renderer)
        return ticks.boxes

    return remembered
