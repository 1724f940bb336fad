"""Checks that need the matplotlib figure, because a PDF does not say what is data."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.collections import Collection, PathCollection
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.lines import Line2D
from matplotlib.path import Path
from matplotlib.transforms import Bbox

from figstyle.checks.findings import Finding, quoted, some
from figstyle.checks.page import at
from figstyle.checks.series import check_series
from figstyle.margins import axes_legends
from figstyle.measuring import in_points

_INSET_PT = 1.0  # a legend's box has this much air around its ink


def check_figure(fig: Figure) -> list[Finding]:
    """Check the legends of a figure that has been saved or drawn. Every finding is a warning."""
    findings: list[Finding] = []
    with in_points(fig) as renderer:
        for legend in [*fig.legends, *axes_legends(fig)]:
            if legend.get_visible() and legend.get_texts():
                where = "the figure's legend"
                if legend.axes in fig.axes:
                    panel = fig.axes.index(legend.axes) + 1
                    where = f"the legend of panel {panel}" if len(fig.axes) > 1 else "the legend"
                x, y = legend.get_window_extent(renderer).get_points().mean(axis=0)
                where = at(where, x / 72, (fig.bbox.height - y) / 72)
                findings += _covered(fig, legend, where, renderer)
                findings += _squeezing(fig, legend, where, renderer)
                findings += check_series(legend, where)
    return findings


def covers_data(legend: Any, renderer: Any) -> bool:
    return any(_covered(legend.get_figure(True), legend, "", renderer))


def _squeezing(fig: Figure, legend: Legend, where: str, renderer: Any) -> Iterator[Finding]:
    own = np.prod(legend.get_window_extent(renderer).size)
    boxes = {ax.bbox.bounds for ax in fig.axes if ax.axison and ax.has_data()}  # twins have one
    if 0 < (plots := sum(width * height for *_, width, height in boxes)) < own:
        yield Finding(
            "large-legend",
            "warning",
            where,
            f"the legend takes {own / plots:.1f} times the room of what it explains",
            "Shorten its labels, show fewer series, or make the figure higher or wider.",
        )


def _covered(fig: Figure, legend: Legend, where: str, renderer: Any) -> Iterator[Finding]:
    box = legend.get_window_extent(renderer).padded(-_INSET_PT)
    names = []
    for ax in fig.axes:
        # Data is clipped to its axes, so only this part of the legend can cover any.
        part = Bbox.intersection(box, ax.bbox)
        if part is None or not ax.get_visible():
            continue
        groups = {id(part): group for group in ax.containers for part in group.get_children()}
        for artist in [*ax.lines, *ax.patches, *ax.collections]:
            if artist.get_visible() and artist.get_alpha() != 0 and _enters(artist, ax, part):
                label = str(groups.get(id(artist), artist).get_label() or "_")
                names.append("unlabelled data" if label.startswith("_") else quoted(label))
    if names:
        yield Finding(
            "legend-covers-data",
            "warning",
            where,
            f"the legend covers {some(names)}",
            "Put it above the axes or in an empty corner, or raise the axis limit to make room.",
        )


def _enters(artist: Any, ax: Any, box: Bbox) -> bool:
    transform = artist.get_transform()
    if isinstance(artist, Line2D):
        if artist.get_marker() not in ("None", "none", "", " ", None):
            points = transform.transform(artist.get_xydata())
            if box.padded(artist.get_markersize() / 2).count_contains(points):
                return True
        drawn = artist.get_linestyle() != "None"
        return drawn and _crosses(transform.transform_path(artist.get_path()), box, False)
    filled = bool(to_rgba_array(artist.get_facecolor())[:, 3].any() or artist.get_hatch())
    if isinstance(artist, Collection):
        if artist.get_offset_transform().contains_branch(ax.transData):
            offsets = np.ma.filled(artist.get_offsets(), np.nan)
            sizes: Any = artist.get_sizes() if isinstance(artist, PathCollection) else []
            radius = min(sizes, default=0) ** 0.5 / 2
            points = artist.get_offset_transform().transform(offsets)
            return bool(box.padded(radius).count_contains(points))
        paths: Any = artist.get_paths()
    else:
        paths = [artist.get_path()]
    if not transform.contains_branch(ax.transData):
        return False  # a band across the whole axes is background
    return any(_crosses(transform.transform_path(path), box, filled) for path in paths)


def _crosses(path: Path, box: Bbox, filled: bool) -> bool:
    vertices = np.asarray(path.vertices)
    finite = np.isfinite(vertices).all(axis=1)
    if filled or (path.codes is not None and finite.all()):
        return bool(finite.any() and path.intersects_bbox(box, filled=filled))
    # intersects_bbox would join the two sides of a gap in a line.
    pieces = np.split(vertices, np.flatnonzero(np.diff(finite)) + 1)
    return any(
        len(piece) > 1 and np.isfinite(piece[0]).all() and Path(piece).intersects_bbox(box, False)
        for piece in pieces
    )
