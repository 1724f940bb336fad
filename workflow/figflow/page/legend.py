"""The one legend of a figure, from the labels of its marks."""

from __future__ import annotations

import warnings
from typing import TYPE_CHECKING

import figstyle

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from figflow.marks.mark import Mark
    from figflow.page.framing import Frame

_MOST_ENTRIES = 16


def _labelled(frames: list[Frame]) -> list[Mark]:
    return [m for frame in frames for m in frame.plot.layers if m.label and m.role != "inside"]


def add(figure: Figure, framed: list[list[Frame]], heights: list[float], place: str) -> None:
    marks = [mark for frames in framed for mark in _labelled(frames)]
    series = {mark.label or "": mark for mark in marks if mark.role == "series"}
    entries = series | {mark.label or "": mark for mark in marks if mark.label not in series}
    if not entries or place == "none":
        return
    if len(entries) > _MOST_ENTRIES:
        warnings.warn(
            f"the legend has {len(entries)} entries, which are hard to tell apart. "
            "`where` keeps some, and `facet` gives each a panel.",
            stacklevel=1,
        )
    keys = [mark.key() for mark in entries.values()]
    if place == "above":
        figstyle.legend_above(figure, keys, entries)
    else:
        host = max((heights[n], n) for n, frames in enumerate(framed) if _labelled(frames))[1]
        framed[host][0].ax.legend(keys, list(entries), loc="best")
