"""What the kinds that draw a model's layers as blocks share: colours and microbatch labels."""

from __future__ import annotations

from itertools import groupby
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from figflow.kinds._canvas import Canvas

MOST_COLORS = 8


def layer_key(layer: int) -> str:
    return f"layer {layer}"


def layer_series(layers: list[int]) -> dict[str, dict[str, Any]]:
    """The layers as `Computed.series`; none if they outnumber the colours."""
    return {layer_key(n): {} for n in layers} if len(layers) <= MOST_COLORS else {}


def layer_colors(canvas: Canvas, layers: list[int]) -> dict[int, Any]:
    """Each layer's own look, or its place on a ramp from dark to light."""
    from matplotlib import colormaps

    if len(layers) <= MOST_COLORS:
        return {layer: canvas.look(layer_key(layer)).color for layer in layers}
    ramp = colormaps["viridis"]
    return {layer: ramp(0.85 * n / (len(layers) - 1)) for n, layer in enumerate(layers)}


def batch_label(batches: str) -> str:
    """`0,1,2,5` as a range and a number."""
    numbers = [int(each) for each in batches.split(",") if each]
    runs = [[n for _, n in run] for _, run in groupby(enumerate(numbers), lambda p: p[1] - p[0])]
    return ",".join(f"{run[0]}\N{EN DASH}{run[-1]}" if run[1:] else str(run[0]) for run in runs)


def rectangles(left: Any, right: Any, low: Any, high: Any, **style: Any) -> Any:
    import numpy as np
    from matplotlib.collections import PolyCollection

    left, right, low, high = np.broadcast_arrays(left, right, low, high)
    corners = np.stack([(left, low), (right, low), (right, high), (left, high)])
    return PolyCollection(list(corners.transpose(2, 0, 1)), **style)


def small_font() -> float:
    """The size of tick labels, the smallest that every venue is known to allow."""
    from matplotlib import rcParams
    from matplotlib.font_manager import FontProperties

    return float(FontProperties(size=rcParams["xtick.labelsize"]).get_size_in_points())


def label_if_room(ax: Any, box: tuple[float, float, float, float], text: str, **style: Any) -> None:
    """Centre text in a box (left, right, low, high), unless it outgrows it in the final layout."""
    from matplotlib.text import Text

    left, right, low, high = box

    class Fitted(Text):
        def draw(self, renderer: Any) -> None:
            (x0, y0), (x1, y1) = self.get_transform().transform([(left, low), (right, high)])
            own, view = self.get_window_extent(renderer), ax.bbox
            fits = own.width <= abs(x1 - x0) and 0.85 * own.height <= abs(y1 - y0)
            if fits and view.x0 <= own.x0 and own.x1 <= view.x1:
                super().draw(renderer)

    style = {"transform": ax.transData, "fontsize": small_font(), "in_layout": False} | style
    centre = (left + right) / 2, (low + high) / 2
    ax.add_artist(Fitted(*centre, text, ha="center", va="center_baseline", **style))
