"""Names along an axis."""

import warnings
from typing import Any

from figflow.lazy import mpl, np
from figflow.page.plot import Categories

_MARGIN_PT = 26  # what the other axis's ticks and label take from a panel


def size_pt() -> float:
    """Of tick labels, the smallest text that every venue is known to allow."""
    font = mpl.font_manager.FontProperties(size=mpl.rcParams["xtick.labelsize"])
    return float(font.get_size_in_points())


def width_pt(text: str) -> float:
    font = mpl.font_manager.FontProperties(size=size_pt())
    measure = mpl.textpath.text_to_path.get_text_width_height_descent
    return max(float(measure(line or " ", font, False)[0]) for line in text.split("\n"))


def _fitted(scale: Categories, step_pt: float, across: bool) -> tuple[int, dict[str, Any]]:
    """Level if they fit, else slanted, upright, or every nth."""
    line_pt, style = size_pt() * 1.1, dict[str, Any]()
    widths = np.array([width_pt(name) for name in scale.names])
    if across and max((widths[1:] + widths[:-1]) / 2, default=0) + 1.5 > step_pt:
        slanted = step_pt >= 2 * line_pt and widths.max() > 3 * line_pt
        style = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"} if slanted else {}
        style = style or {"rotation": 90}
    stride = 1 if across and not style else int(np.ceil(line_pt / step_pt))
    if stride > 1:
        warnings.warn(
            f"only one in {stride} of the {len(widths)} categories has room for its name",
            stacklevel=1,
        )
    return stride, style


def name(axis: Any, scale: Categories, length_in: float) -> None:
    across = axis.axis_name == "x"
    places = list(range(len(scale.names)) if scale.places is None else scale.places)
    ends = (places[0] - 0.6, places[-1] + 0.6) if places else (1, 0)
    stride, style = 1, dict[str, Any]()
    if scale.fitted and places:
        room_pt = max(length_in * 72 - _MARGIN_PT - scale.taken_pt, 10)
        stride, style = _fitted(scale, room_pt / (ends[1] - ends[0]), across)
    axis.set_ticks(places[::stride], list(scale.names)[::stride], **style)
    axis.set_tick_params(length=0, **{"pad": scale.pad_pt} if scale.pad_pt else {})
    axis.set_label_text(scale.label)
    axis.set_visible(scale.line or bool(places))
    axis.axes.spines["bottom" if across else "left"].set_visible(scale.line)
    axis.axes.set(**{f"{axis.axis_name}lim": scale.limits or (ends if across else ends[::-1])})
    if scale.groups:  # as minor ticks, so that the layout leaves room for them
        turn = np.radians(style.get("rotation", 0))
        lines = 1 + 1.4 * max(text.count("\n") for text in scale.names)
        depth_pt = max(map(width_pt, scale.names)) * np.sin(turn) + lines * size_pt() * np.cos(turn)
        axis.remove_overlapping_locs = False
        axis.set_ticks(*zip(*scale.groups, strict=True), minor=True)
        axis.set_tick_params("minor", length=0, pad=depth_pt + 4)
    if scale.heads:
        heads = axis.axes.secondary_xaxis("top")
        heads.set_xticks(*zip(*scale.heads, strict=True))
        heads.tick_params(length=0, pad=1)
        heads.spines[:].set_visible(False)
