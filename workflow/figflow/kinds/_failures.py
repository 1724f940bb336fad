"""Marks for points that have no value to draw, and footnote marks."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

from figflow.kinds._budgets import NO_BASELINE, THRASHING, UNMEASURED
from figflow.lazy import np

if TYPE_CHECKING:
    import pandas as pd

    from figflow.kinds._budgets import Trials
    from figflow.kinds._canvas import Canvas

_MARKERS = {"oom": "x", "timeout": "1", "error": "+", THRASHING: "2", NO_BASELINE: "3"}
_MARKERS |= {UNMEASURED: "_"}
_ROW_PT = 4.4
_LABELS_PT = 45  # what the legend and the x axis take from a panel's height


def _name(canvas: Canvas, status: str) -> str:
    return canvas.literal("OOM" if status == "oom" else status.capitalize())


def footnote(canvas: Canvas, mark: str, place: Any, transform: Any, shift_pt: Any = (0, 0)) -> None:
    from matplotlib import rcParams

    if mark:
        canvas.ax.annotate(
            canvas.literal(mark),
            place,
            shift_pt,
            xycoords=transform,
            textcoords="offset points",
            ha="center",
            va="baseline",
            fontsize=rcParams["legend.fontsize"],
        )


def explain_footnotes(canvas: Canvas, frame: pd.DataFrame, options: Trials) -> None:
    from matplotlib.lines import Line2D

    for note in options.footnotes:
        if note.text and frame["_mark"].str.contains(note.mark, regex=False).any():
            blank = Line2D([], [], linestyle="none", marker="")
            canvas.legend(blank, canvas.literal(f"{note.mark} {note.text}"), last=True)


def in_place_of_bar(canvas: Canvas, x: float, status: str, mark: str = "") -> None:
    """The reason, written upwards where the bar would stand."""
    from matplotlib import rcParams

    canvas.ax.annotate(
        _name(canvas, status) + canvas.literal(mark),
        (x, 0),
        (0.4, 2),
        xycoords=canvas.ax.get_xaxis_transform(),
        textcoords="offset points",
        rotation=90,
        ha="center",
        va="bottom",
        fontsize=rcParams["legend.fontsize"],
    )


def above_lines(canvas: Canvas, failed: pd.DataFrame, looks: dict[str, dict[str, Any]]) -> None:
    """A strip above the values, with a row for each series, where no height can be read off."""
    from matplotlib.lines import Line2D
    from matplotlib.transforms import offset_copy

    ax, keys = canvas.ax, list(failed["series"].unique())
    height_pt = max(canvas.height_in * 72 - _LABELS_PT, 30)
    row = min(_ROW_PT / height_pt, 0.4 / (len(keys) + 0.6))
    share = row * (len(keys) + 0.6)
    for key, x, status, mark in failed[["series", "_place", "status", "_mark"]].to_numpy():
        # A baseline with no budget belongs beyond the largest one.
        placed = np.isfinite(x)
        transform = ax.get_xaxis_transform() if placed else ax.transAxes
        place = x if placed else 1, 1 - row * (keys.index(key) + 0.8)
        style: dict[str, Any] = {"marker": _MARKERS.get(status, "4"), "linestyle": "none"}
        style |= {"markersize": 3.2 if status == "oom" else 4.8, "markeredgewidth": 0.8}
        color = looks[key]["color"]
        sign = Line2D(*zip(place), color=color, transform=transform, clip_on=placed, **style)
        ax.add_artist(sign).set_in_layout(False)
        if placed:
            ax.update_datalim([(x, 1)], updatey=False)
        footnote(canvas, mark, place, transform, (4, -3))
        canvas.legend(Line2D([], [], color="black", **style), _name(canvas, status), last=True)
    beside = offset_copy(ax.transAxes, canvas.figure, -4.5, 0, "points")
    for number, key in enumerate(keys if len(looks) > 1 else []):  # each row's name is its marker
        height = 1 - row * (number + 0.8)
        name = Line2D([0], [height], transform=beside, clip_on=False, markersize=2.6, **looks[key])
        ax.add_artist(name).set_in_layout(False)
    ax.autoscale_view()
    scale = ax.yaxis.get_transform()
    low, high = scale.transform(np.array(ax.get_ylim()))
    ax.set_ylim(top=scale.inverted().transform(np.array([low + (high - low) / (1 - share)]))[0])
    ax.axhspan(1 - share, 1, color="0.94", linewidth=0, zorder=0).set_transform(ax.transAxes)
    _end_ticks(ax, 1 - share)


def _end_ticks(ax: Any, share: float) -> None:
    """Keep the y ticks below this share of the height.

    A locator would not do: `axes` may still set a scale, and facets may come to share another's.
    """

    def below(every: Any) -> Any:
        ticks, scale = np.asarray(every(), float), ax.yaxis.get_transform()
        low, high = scale.transform(np.array(ax.get_ylim()))
        return ticks[(scale.transform(ticks) - low) / (high - low) <= share]

    ax.yaxis.get_majorticklocs = partial(below, ax.yaxis.get_majorticklocs)
    ax.yaxis.get_minorticklocs = partial(below, ax.yaxis.get_minorticklocs)
