"""Lay a figure's panels out on its page. The page owns limits, sharing and the legend."""

import math
import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib import rcParams
from matplotlib.figure import Figure

import figstyle
from figflow.page import (
    cuts,
    formulas,
    hidden,
    insets,
    layering,
    legend,
    names,
    numerals,
    placing,
    sharing,
)
from figflow.page.canvas import Canvas
from figflow.page.framing import Frame
from figflow.page.layering import Layer
from figflow.page.palette import Palette
from figflow.page.plot import Plot
from figflow.spec.figures import Panel
from figflow.spec.resolved import DrawSettings
from figflow.tables.result import Sliced
from figflow.tables.series import called

_GOLDEN_RATIO = 1.618
_LEAST_ROW_IN = 0.5
_TAGS = {"cpu": "CPU", "modelled": "modelled"}


class Drawing(NamedTuple):
    """A panel of paper.yaml, and its kind's `draw`."""

    options: Panel
    draw: Callable[[Canvas, Any, Any], Plot]


def default_height(width_in: float, rows: int = 1, across: int = 1) -> float:
    row = min(max(width_in / across / _GOLDEN_RATIO, 1.2), 2.2)
    return round(min(row * (1 + 0.7 * (rows - 1)), 8.5), 2)


def compose(
    layout: DrawSettings,
    drawings: list[Drawing],
    panels: list[Sliced],
    lookup: Callable[[str], Any],
) -> tuple[Figure, pd.DataFrame]:
    """The figure, and the table of what it plots."""
    every, panels = panels, [p for p in panels if not drawings[p.number].options.axis]
    across = min(layout.across, len(panels))
    rows = math.ceil(len(panels) / across)
    page_in = layout.width_in, layout.height_in or default_height(layout.width_in, rows, across)
    if rows > 2 and page_in[1] / rows < _LEAST_ROW_IN:
        warnings.warn(
            f"its {rows} rows of panels get {page_in[1] / rows:.2f} in each. `across` puts panels "
            "side by side, and `height` makes room.",
            stacklevel=1,
        )
    figure, ratios = Figure(figsize=page_in), [drawings[p.number].options.ratio for p in panels]
    grid = figure.add_gridspec(
        rows,
        across,
        height_ratios=ratios[::across] if rows > 1 else None,
        width_ratios=ratios if rows == 1 else None,
    )
    for panel in every:
        layering.name_lone(panel.result, drawings[panel.number].options)
    styles = Palette([(p.result, drawings[p.number].options) for p in every], lookup, layout.legend)
    framed, tables, heights, labelled = [], [], [], dict[str, list[str]]()
    for number, panel in enumerate(panels):
        options, cell = drawings[panel.number].options, grid[divmod(number, across)]
        share = np.divide(cell.get_position(figure).size, grid[:, :].get_position(figure).size)
        facets = [each.result for each in panels if each.number == panel.number]
        width, height = map(float, share * page_in)
        canvas = Canvas(
            panel.result, options, styles, width, height, page_in, facets, cell.is_last_col()
        )
        layers = _layers(panel, every, drawings, canvas)
        framed.append(_frames(figure, cell, layers, labelled))
        if options.zoom:
            _zoom(framed[-1][0], layers, partial(_layers, panel, every, drawings), labelled)
        heights.append(height)
        _title(framed[-1][0], panel, options.title, lookup)
        for layer in layers:
            hidden.check(framed[-1][0].layered[-layer.right], layer.drawn)
            name = "/".join([panel.name] * (layer.panel.facet != panel.facet) + [layer.panel.name])
            tables.append(layer.rows().assign(panel=name) if every[1:] else layer.rows())
    sharing.limits(framed, panels, layout.share, across)
    sharing.twins(framed, panels, layout.share, across)
    for frames in framed:
        for frame in (each for own in frames for each in own.layered):
            frame.override(labelled_only=len(frames) > 1)
            numerals.tidy(frame.ax.xaxis)
            numerals.tidy(frame.ax.yaxis)
    _cut([frames[0] for frames in framed], [drawings[p.number].options for p in panels])
    sharing.labels(figure, framed, across)
    _tag(framed, [_with_overlays(p, every, drawings) for p in panels], across)
    formulas.enlarge(figure)
    legend.add(figure, framed, heights, layout, styles)
    placing.install(figure, [frame for frames in framed for frame in frames])
    return figure, pd.concat([table.convert_dtypes() for table in tables], ignore_index=True)


def _with_overlays(panel: Sliced, every: list[Sliced], drawings: list[Drawing]) -> list[Sliced]:
    later = range(panel.number + 1, len(drawings))
    numbers = list(takewhile(lambda number: drawings[number].options.axis, later))
    return [panel, *(p for p in every if p.number in numbers and p.facet in ({}, panel.facet))]


def _layers(
    panel: Sliced, every: list[Sliced], drawings: list[Drawing], canvas: Canvas
) -> list[Layer]:
    layers = []
    for each in _with_overlays(panel, every, drawings):
        (options, draw), own = drawings[each.number], canvas
        if each is not panel:  # its curves are reduced for the panel's limits
            axes = {
                k: v
                for k, v in canvas.options.axes.items()
                if options.axis == "left" or k[0] == "x"
            }
            options = options.model_copy(update={"axes": axes | options.axes})
            facets = [other.result for other in every if other.number == each.number]
            own = replace(canvas, result=each.result, options=options, facets=facets)
        layers.append(
            Layer(
                each, own, draw(own, each.result, own.options), drawings[each.number].options.axes
            )
        )
    return layers


def _zoom(
    frame: Frame, layers: list[Layer], again: Callable[[Canvas], list[Layer]], labelled: Any
) -> None:
    canvas = layers[0].canvas
    assert canvas.options.zoom
    limits = insets.stretches(frame.plot, canvas.options.zoom, "zoom")
    axes = canvas.options.axes | {f"{side}lim": ends for side, ends in limits.items()}
    closer = again(replace(canvas, options=canvas.options.model_copy(update={"axes": axes})))
    plot, _ = layering.combine(closer, labelled)
    insets.add(frame, plot, limits, (canvas.width_in / 2, canvas.height_in / 2))
    for layer, detail in zip(layers, closer, strict=True):
        layer.include(detail)


def _cut(frames: list[Frame], options: list[Panel]) -> None:
    done: set[tuple[int, str]] = set()
    for frame, own in zip(frames, options, strict=True):
        for side, ends in insets.stretches(frame.plot, own.cut, "cut").items() if own.cut else ():
            shared = getattr(frame.ax, f"get_shared_{side}_axes")().get_siblings(frame.ax)
            if (id(frame.ax), side) not in done:
                cuts.apply([each for each in frames if each.ax in shared], side, *ends)
                done |= {(id(ax), side) for ax in shared}


def _frames(figure: Figure, cell: Any, layers: list[Layer], labelled: Any) -> list[Frame]:
    (plot, second), canvas = layering.combine(layers, labelled), layers[0].canvas
    plots, cells = [plot, *plot.below], [cell]
    if plot.below:
        cells = list(cell.subgridspec(len(plots), 1, height_ratios=[p.height for p in plots]))
    axes = map(figure.add_subplot, cells)
    frames = [Frame(ax, each, canvas.options.axes) for ax, each in zip(axes, plots, strict=True)]
    if second:
        ax = frames[0].ax.twiny() if plot.flipped else frames[0].ax.twinx()
        settings = {k: v for layer in layers if layer.right for k, v in layer.axes.items()}
        frames[0].twin = Frame(ax, second, settings, is_twin=True)
    for frame in (each for own in frames for each in own.layered[::-1]):
        frame.draw(canvas.width_in, canvas.height_in)
    for frame in frames[:-1]:
        sharing.silence(frame.ax.xaxis)
    return frames


def _title(frame: Frame, panel: Sliced, template: str | None, lookup: Callable[[str], Any]) -> None:
    text = ", ".join(called(lookup, *item) for item in panel.facet.items())
    if text := text if template is None else names.fill(template, panel.columns, "title"):
        frame.ax.set_title(figstyle.literal(text))


def _tag(framed: list[list[Frame]], panels: list[list[Sliced]], across: int) -> None:
    """Say so on data that no GPU measured: once, if it holds for every panel."""
    tags = [
        ", ".join(
            sorted({_TAGS.get(p.get("kind", ""), "") for e in own for p in e.provenance} - {""})
        )
        for own in panels
    ]
    style: Any = {"fontsize": rcParams["legend.fontsize"], "style": "italic", "color": "0.3"}
    for number, (frames, tag) in enumerate(zip(framed, tags, strict=True)):
        if tag and (len(set(tags)) > 1 or number == across - 1):
            frames[0].ax.set_title(tag, loc="right", **style)
