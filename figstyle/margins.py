"""Giving legends and texts that stand beside all the axes a strip of the page each.

matplotlib's layout engines ignore most of them, and print a suptitle over a legend.
"""

from dataclasses import dataclass
from typing import Any

from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.text import Text
from matplotlib.transforms import Bbox, BboxBase

from figstyle.legends import EDGE_PT, legend_size, wrap

_SIDES = ("upper", "lower", "left", "right")


@dataclass(frozen=True)
class Marginal:
    """A legend or text, its side, and its centre as a fraction of that side."""

    artist: Any
    side: str
    along: float
    rank: int  # lower is nearer the edge of the page


def find_marginals(fig: Figure, renderer: Any) -> list[Marginal]:
    """Read from the figure, at the size it was made for, what stands beside the axes."""
    panels = [ax.bbox for ax in fig.axes if ax.get_visible()]
    if not panels:
        return []
    whole = Bbox.union(panels)
    drawn = [ax.bbox for ax in fig.axes if ax.get_visible() and ax.axison]
    sups = {"_suptitle": "upper", "_supxlabel": "lower", "_supylabel": "left"}
    known = {getattr(fig, name, None): side for name, side in sups.items()}
    own = [legend for legend in axes_legends(fig) if is_anchored(legend)]
    texts = [t for t in fig.texts if t.get_text() and t.get_transform() is fig.transFigure]
    found = []
    artist: Any
    for artist in [*fig.legends, *(own if len(own) == 1 else []), *texts]:
        if not artist.get_visible():
            continue
        box = artist.get_window_extent(renderer)
        beyond = _share_beyond(box, whole)
        side = known.get(artist) or getattr(artist, "_outside_loc", None)
        if side is None:
            side = max(_SIDES, key=beyond.__getitem__)
            # A figure legend that straddles the axes' edge was meant to be clear of it.
            straddles = artist in fig.legends and box.count_overlaps(drawn) and beyond[side] > 0.2
            if beyond[side] < 0.5 and not straddles:
                continue
            if artist in own and side in ("left", "right"):
                continue  # the layout makes room for it, and it stays level with its axes
        x, y = fig.transFigure.inverted().transform(box.get_points().mean(axis=0))
        rank = 1 if isinstance(artist, Legend) else 0 if side == "upper" else 2
        found.append(Marginal(artist, side, x if side in ("upper", "lower") else y, rank))
    return found


def dock(fig: Figure, marginals: list[Marginal], renderer: Any) -> Bbox:
    """Move each marginal to its edge, and return the part of the page that is left."""
    page = fig.bbox
    taken = dict.fromkeys(_SIDES, 0.0)
    placed: list[tuple[Marginal, Bbox]] = []
    for item in sorted(marginals, key=lambda item: item.rank):
        level = item.side in ("upper", "lower")
        width, height = _size(item.artist, level, page, renderer)
        length, span = (width, page.width) if level else (height, page.height)
        start = max(min(item.along * span - length / 2, span - EDGE_PT - length), EDGE_PT)
        # Neighbours on one side, such as the headings of two columns, share a strip.
        under = [
            box.y1
            for other, box in placed
            if other.side == item.side and box.x0 < start + length and start < box.x1
        ]
        depth = max(under, default=0.0) + EDGE_PT
        strip = Bbox.from_bounds(start, depth, length, height if level else width)
        placed.append((item, strip))
        taken[item.side] = max(taken[item.side], strip.y1)
        x, y = {
            "upper": (start, page.height - strip.y1),
            "lower": (start, depth),
            "left": (depth, start),
            "right": (page.width - strip.y1, start),
        }[item.side]
        _move(fig, item.artist, Bbox.from_bounds(x, y, width, height), renderer)
    return Bbox.from_extents(
        taken["left"], taken["lower"], page.width - taken["right"], page.height - taken["upper"]
    )


def axes_legends(fig: Figure) -> list[Legend]:
    """Every visible legend that belongs to an axes."""
    return [
        artist
        for ax in fig.axes
        if ax.get_visible()
        for artist in dict.fromkeys([ax.get_legend(), *ax.artists])
        if isinstance(artist, Legend) and artist.get_visible()
    ]


def is_anchored(legend: Any) -> bool:
    """Whether the author placed a legend by coordinates, so that it may lie outside its axes."""
    return legend._bbox_to_anchor is not None or not isinstance(legend._loc, int)


def _share_beyond(box: Bbox, whole: Bbox) -> dict[str, float]:
    width, height = max(box.width, 1e-6), max(box.height, 1e-6)
    return {
        "upper": (box.y1 - whole.y1) / height,
        "lower": (whole.y0 - box.y0) / height,
        "left": (whole.x0 - box.x0) / width,
        "right": (box.x1 - whole.x1) / width,
    }


def _size(artist: Any, level: bool, page: BboxBase, renderer: Any) -> tuple[float, float]:
    if isinstance(artist, Legend):
        width, height = legend_size(artist, renderer)
        return min(width, page.width - 2 * EDGE_PT), height
    upright = artist.get_rotation() % 180 == 90
    if upright != level:
        wrap(artist, (page.height if upright else page.width) - 2 * EDGE_PT, renderer)
    box = artist.get_window_extent(renderer)
    return box.width, box.height


def _move(fig: Figure, artist: Legend | Text, target: Bbox, renderer: Any) -> None:
    if isinstance(artist, Legend):
        artist.borderaxespad = 0
        artist.set_loc("lower left")
        artist.set_bbox_to_anchor(target.transformed(fig.transFigure.inverted()), fig.transFigure)
    else:
        shift = (target.p0 - artist.get_window_extent(renderer).p0) / fig.bbox.size
        x, y = artist.get_position()
        artist.set_position((x + shift[0], y + shift[1]))
