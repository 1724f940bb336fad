"""Fitting a figure to its page. The page never grows to fit the figure."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from matplotlib.artist import _get_tightbbox_for_layout_only  # type: ignore[attr-defined]
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine, TightLayoutEngine
from matplotlib.text import Text
from matplotlib.transforms import Bbox, BboxBase, BboxTransform

from figstyle.legends import EDGE_PT, fit_width, legend_size, unstretch, wrap
from figstyle.margins import axes_legends, dock, find_marginals, is_anchored

_MIN_PANEL_PT = 10.0
_SLACK_PT = 0.05
_ROUNDS = 25


def fit_page(fig: Figure, size: tuple[float, float], renderer: Any) -> None:
    """Resize a figure, measured in points, and lay it out so that all of it is on the page."""
    legends = axes_legends(fig)
    for legend in [*fig.legends, *legends]:
        unstretch(legend)
    marginals = find_marginals(fig, renderer)
    fig.set_size_inches(size, forward=False)
    for legend in [*fig.legends, *legends]:
        fit_width(legend, fig.bbox.width - 2 * EDGE_PT, renderer)
    room = dock(fig, marginals, renderer)
    if min(room.width, room.height) < _MIN_PANEL_PT:
        raise _no_room(fig, "the legend and titles leave no room for the axes")
    for item in marginals:
        item.artist.set_in_layout(False)
    # A legend within its axes needs no room, and finding its best place is slow.
    within = [legend for legend in legends if not is_anchored(legend)]
    with _out_of_layout(within):
        _wrap_labels(fig, room, renderer)
        arranged = _arrange(fig, room)
        _squeeze(fig, room, renderer)
        if not arranged and _panels_collide(fig, renderer):
            raise _no_room(fig, "the labels leave no room for the axes")
    loose = [legend for legend in legends if is_anchored(legend) or _fills_axes(legend, renderer)]
    for artist in [*fig.legends, *loose, *fig.texts]:
        if artist.get_visible():
            _pull_in(fig, artist, renderer)


def _fills_axes(legend: Any, renderer: Any) -> bool:
    border = 2 * legend.borderaxespad * legend.prop.get_size_in_points()
    return bool(np.any(legend.axes.bbox.size - border < legend_size(legend, renderer)))


@contextmanager
def _out_of_layout(artists: list[Any]) -> Iterator[None]:
    before = [artist.get_in_layout() for artist in artists]
    for artist in artists:
        artist.set_in_layout(False)
    try:
        yield
    finally:
        for artist, state in zip(artists, before, strict=True):
            artist.set_in_layout(state)


def _arrange(fig: Figure, room: Bbox) -> bool:
    """Run a layout engine where all the axes are on a grid. False when the engine gives up."""
    engine = fig.get_layout_engine()
    constrained = isinstance(engine, ConstrainedLayoutEngine)
    by_hand = not fig.axes or any(_placed_by_hand(ax, constrained) for ax in fig.axes)
    if by_hand or not constrained:
        fig.set_layout_engine("none")  # or a later draw would undo the fit
    if by_hand:
        return True
    rect = room.transformed(fig.transFigure.inverted())
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        if isinstance(engine, ConstrainedLayoutEngine):
            engine.set(rect=rect.bounds)
            engine.execute(fig)
        elif not fig.subfigs:
            touching = {k: 0.0 for k in ("hspace", "wspace") if getattr(fig.subplotpars, k) == 0}
            tight = TightLayoutEngine(
                pad=0.2, h_pad=0.5, w_pad=0.5, rect=(rect.x0, rect.y0, rect.x1, rect.y1)
            )
            tight.execute(fig)
            if touching:
                fig.subplots_adjust(**touching)
    return not any("not applied" in str(warning.message) for warning in caught)


def _placed_by_hand(ax: Any, constrained: bool) -> bool:
    if not ax.get_visible():
        return False
    if ax.get_subplotspec() is not None:
        return not ax.get_in_layout()  # set_position takes an axes out of the layout
    if hasattr(ax, "_colorbar_info"):
        return not constrained
    return hasattr(ax, "_colorbar") or ax.get_axes_locator() is None


def _squeeze(fig: Figure, room: Bbox, renderer: Any) -> None:
    """Shrink all the axes together, keeping their arrangement, until nothing sticks out."""
    axes = [ax for ax in fig.axes if ax.get_visible()]
    if not axes:
        return
    for _ in range(_ROUNDS):
        boxes = [_get_tightbbox_for_layout_only(ax, renderer) for ax in axes]
        boxes += [_slide(text, room, renderer) for ax in axes for text in _labels(ax)]
        used = Bbox.union([box for box in boxes if box is not None])
        excess = np.array([room.p0 - used.p0, used.p1 - room.p1])
        whole = Bbox.union([ax.bbox for ax in axes])
        if excess.max() <= _SLACK_PT:
            return
        inward = np.where(excess > _SLACK_PT, excess + EDGE_PT, 0) * [[1], [-1]]
        target = Bbox(whole.get_points() + inward)
        if min(target.width, target.height) < _MIN_PANEL_PT:
            break
        # Moving an axes moves its twin, so read every position before setting any.
        positions = [ax.get_position(original=True).frozen() for ax in axes]
        with _out_of_layout(axes):  # restores the flag that set_position clears
            for ax, position in zip(axes, positions, strict=True):
                parent = ax.figure.transSubfigure
                move = parent + BboxTransform(whole, target) + parent.inverted()
                ax.set_position(position.transformed(move))
    raise _no_room(fig, "a label, legend or annotation sticks out of it")


def _labels(ax: Any) -> list[Text]:
    """The texts that matplotlib's layout treats as having no length."""
    texts = [ax.title, ax._left_title, ax._right_title]
    if ax.axison and ax.name == "rectilinear":
        texts += [axis.label for axis in (ax.xaxis, ax.yaxis) if axis.get_visible()]
    return [text for text in texts if text.get_visible() and text.get_text()]


def _wrap_labels(fig: Figure, room: Bbox, renderer: Any) -> None:
    for ax in fig.axes:
        for text in _labels(ax):
            length = room.height if text.get_rotation() % 180 == 90 else room.width
            wrap(text, length - 2 * EDGE_PT, renderer)


def _slide(text: Text, room: Bbox, renderer: Any) -> Bbox:
    """Move a label along its axis until it is on the page, and return where it is."""
    box = text.get_window_extent(renderer)
    along = int(text.get_rotation() % 180 == 90)
    shift = _shift_into(box, room.padded(-EDGE_PT / 2)) * np.eye(2)[along]
    if shift.any():
        _move_text(text, shift)
    return box.translated(*shift)


def _pull_in(fig: Figure, artist: Any, renderer: Any) -> None:
    box = artist.get_window_extent(renderer)
    if np.any(box.size > np.add(fig.bbox.size, _SLACK_PT)):
        name = f"the text {artist.get_text()!r}" if isinstance(artist, Text) else "the legend"
        raise _no_room(fig, f"{name} is {box.width / 72:.2f} x {box.height / 72:.2f} in")
    shift = _shift_into(box, fig.bbox)
    if abs(shift).max() <= _SLACK_PT:
        return
    if isinstance(artist, Text):
        _move_text(artist, shift)
    else:
        target = box.translated(*shift).transformed(fig.transFigure.inverted())
        artist.borderaxespad = 0
        artist.set_loc("lower left")
        artist.set_bbox_to_anchor(target, fig.transFigure)


def _shift_into(box: Bbox, room: BboxBase) -> Any:
    return np.maximum(room.p0 - box.p0, 0) - np.maximum(box.p1 - room.p1, 0)


def _move_text(text: Text, shift: Any) -> None:
    transform = text.get_transform()
    x, y = transform.inverted().transform(transform.transform(text.get_position()) + shift)
    text.set_position((x, y))


def _panels_collide(fig: Figure, renderer: Any) -> bool:
    """Whether one panel's labels reach into a panel that it does not itself overlap."""
    axes = [ax for ax in fig.axes if ax.get_visible()]
    for ax in axes:
        used = _get_tightbbox_for_layout_only(ax, renderer)
        others = [o.bbox.padded(-1) for o in axes if not o.bbox.padded(-1).overlaps(ax.bbox)]
        if used is not None and used.count_overlaps(others):
            return True
    return False


def _no_room(fig: Figure, reason: str) -> ValueError:
    width, height = fig.get_size_inches()
    return ValueError(
        f"the figure does not fit a page of {width:.4g} x {height:.4g} in: {reason}; "
        "make it larger, or use fewer panels, shorter labels or a smaller font"
    )
