"""Lay a figure's panels out on its page, and let each kind draw its own."""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable
from typing import Any

import pandas as pd
from matplotlib import rcParams
from matplotlib.figure import Figure

import figstyle
from figflow import kinds
from figflow.kinds._canvas import Canvas
from figflow.kinds._looks import Looks, fill
from figflow.spec.resolved import DrawSettings

_GOLDEN_RATIO = 1.618
_LEAST_ROW_IN = 0.5
_MOST_ENTRIES = 16
_TAGS = {"cpu": "CPU", "modelled": "modelled"}


def default_height(width_in: float, rows: int = 1, across: int = 1) -> float:
    row = min(max(width_in / across / _GOLDEN_RATIO, 1.2), 2.2)
    return round(min(row * (1 + 0.7 * (rows - 1)), 8.5), 2)


def compose(
    settings: DrawSettings, panels: list[dict[str, Any]], lookup: Callable[[str], Any]
) -> tuple[Figure, pd.DataFrame]:
    """The figure, and the table of what it plots."""
    across = min(settings.across, len(panels))
    rows = math.ceil(len(panels) / across)
    written = [settings.panels[panel["options"]] for panel in panels]
    options = [kinds.load(each["kind"]).Options.model_validate(each) for each in written]
    height = settings.height_in or default_height(settings.width_in, rows, across)
    if rows > 2 and height / rows < _LEAST_ROW_IN:
        warnings.warn(
            f"its {rows} rows of panels get {height / rows:.2f} in each. `across` puts panels side "
            "by side, and `height` makes room.",
            stacklevel=1,
        )
    figure = Figure(figsize=(settings.width_in, height))
    ratios = [each.ratio for each in options]
    grid = figure.add_gridspec(
        rows,
        across,
        height_ratios=ratios[::across] if rows > 1 else None,
        width_ratios=ratios if rows == 1 else None,
    )
    looks = Looks({k: v for p in panels for k, v in p["computed"].series.items()}, lookup)
    canvases, tables = [], []
    for number, (panel, own) in enumerate(zip(panels, options, strict=True)):
        computed = panel["computed"]
        canvas = Canvas(figure, grid[divmod(number, across)], looks, computed, own)
        canvas.facets = [each["computed"] for each in panels if each["options"] == panel["options"]]
        drawn = kinds.load(own.kind).draw(canvas, computed, own)
        table = computed.frame if drawn is None else drawn
        table = table[[name for name in table if not name.startswith("_")]]
        tables.append(table.assign(panel=panel["name"]) if panels[1:] else table)
        _title(canvas, panel, own.title, looks)
        canvases.append(canvas)
    _share(canvases, panels, settings.share, across)
    for canvas in canvases:
        canvas.apply_axes()
    _label_once(figure, canvases, across)
    _tag(canvases, panels)
    _legend(figure, canvases, settings.legend)
    return figure, pd.concat([table.convert_dtypes() for table in tables], ignore_index=True)


def _title(canvas: Canvas, panel: dict[str, Any], template: str | None, looks: Looks) -> None:
    text = ", ".join(looks.name(*item) for item in panel["facet"].items())
    if template is not None:
        text = fill(template, panel["columns"], "title")
    if text:
        canvas.axes[0].set_title(figstyle.literal(text))


def _share(canvases: list[Canvas], panels: list[dict[str, Any]], share: str, across: int) -> None:
    groups: dict[Any, list[Any]] = {}
    for number, (canvas, panel) in enumerate(zip(canvases, panels, strict=True)):
        extra, facet = panel["computed"].extra, bool(panel["facet"])
        for key, axes in canvas.shared.items():
            if axes and share in ("auto", "both", key[0]):
                groups.setdefault(key, []).extend(axes)
        if len(canvas.axes) > 1 or canvas.shared:
            continue
        if share in ("x", "both"):
            groups.setdefault(("x",), []).append(canvas.ax)
        elif share == "auto" and "span_s" in extra:
            same = panel["options"] if facet else (number % across, *extra["span_s"])
            groups.setdefault(("x", extra.get("time_unit"), same), []).append(canvas.ax)
        if share in ("y", "both"):
            groups.setdefault(("y",), []).append(canvas.ax)
        elif share == "auto" and facet and canvas.same_y:
            groups.setdefault(("y", panel["options"]), []).append(canvas.ax)
    for (side, *_), axes in groups.items():
        if len(axes) == 1:
            continue
        limits = [getattr(ax, f"get_{side}lim")() for ax in axes]
        low, high = min(map(min, limits)), max(map(max, limits))
        for ax in axes[1:]:
            getattr(ax, f"share{side}")(axes[0])
        getattr(axes[0], f"set_{side}lim")(
            (low, high) if limits[0][0] < limits[0][1] else (high, low)
        )


def _label_once(figure: Figure, canvases: list[Canvas], across: int) -> None:
    """Leave tick labels and axis labels only where a neighbour does not repeat them."""
    single = {n: canvas.ax for n, canvas in enumerate(canvases) if len(canvas.axes) == 1}
    xlabels = {n: ax.get_xlabel() for n, ax in single.items()}
    ylabels = {n: ax.get_ylabel() for n, ax in single.items()}
    for number, ax in single.items():
        below, left = number + across, number - 1 if number % across else -1
        if below in single and ax.get_shared_x_axes().joined(ax, single[below]):
            ax.tick_params(labelbottom=False)
            ax.xaxis.label.set_visible(False)
        elif below in single and xlabels[number] == xlabels[below] and _unitless(ax.xaxis):
            ax.xaxis.label.set_visible(False)
        if left in single and ax.get_shared_y_axes().joined(ax, single[left]):
            ax.tick_params(labelleft=False)
            ax.yaxis.label.set_visible(False)
        elif left in single and ylabels[number] == ylabels[left] and _unitless(ax.yaxis):
            ax.yaxis.label.set_visible(False)
    if across > 1 and len(single) == len(canvases) > across:
        for labels, side in ((xlabels, "x"), (ylabels, "y")):
            axes = [getattr(ax, f"{side}axis") for ax in single.values()]
            if len(set(labels.values())) == 1 and labels[0] and all(map(_unitless, axes)):
                getattr(figure, f"sup{side}label")(labels[0])
                for axis in axes:
                    axis.label.set_visible(False)
    figure.align_ylabels(list(single.values()))


def _unitless(axis: Any) -> bool:
    """False for an axis that picks its own unit, which therefore needs its own label."""
    return not type(axis.get_major_formatter()).__module__.startswith("figstyle")


def _tag(canvases: list[Canvas], panels: list[dict[str, Any]]) -> None:
    """Say so on data that no GPU measured: once, if it holds for every panel."""
    tags = [
        ", ".join(sorted({_TAGS[p["kind"]] for p in panel["provenance"] if p.get("kind") in _TAGS}))
        for panel in panels
    ]
    top_right = max(n for n, canvas in enumerate(canvases) if canvas.row == 0)
    for number, (canvas, tag) in enumerate(zip(canvases, tags, strict=True)):
        if tag and (len(set(tags)) > 1 or number == top_right):
            ax = max(
                canvas.axes, key=lambda ax: (round(ax.get_position().y1, 3), ax.get_position().x1)
            )
            ax.set_title(
                tag, loc="right", fontsize=rcParams["legend.fontsize"], style="italic", color="0.3"
            )


def _legend(figure: Figure, canvases: list[Canvas], place: str) -> None:
    def arrange(entries: dict[str, tuple[Any, bool]]) -> tuple[list[Any], list[str]]:
        labels = sorted(entries, key=lambda label: entries[label][1])
        return [entries[label][0] for label in labels], labels

    entries = {label: entry for canvas in canvases for label, entry in canvas.entries.items()}
    if len(entries) > _MOST_ENTRIES and place != "none":
        warnings.warn(
            f"the legend has {len(entries)} entries, which are hard to tell apart. "
            "`where` keeps some, and `facet` gives each a panel.",
            stacklevel=1,
        )
    if entries and place == "above":
        figstyle.legend_above(figure, *arrange(entries))
    elif entries and place == "inside":
        host = max(reversed([c for c in canvases if c.entries]), key=lambda c: c.height_in)
        host.axes[0].legend(*arrange(entries), loc="best")
