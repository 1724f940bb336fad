"""Values that stand side by side: their order, their names, their ticks and their bars."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import figstyle
from figflow.errors import FigflowError
from figflow.lazy import np, pd
from figflow.tables.rows import scalar
from figflow.tables.values import same

if TYPE_CHECKING:
    from matplotlib.axis import Axis

    from figflow.kinds import Computed
    from figflow.kinds._canvas import Canvas
    from figflow.kinds._looks import SeriesLook

MAX_CATEGORIES = 500
GROUP_WIDTH = 0.8
_APART_IN_GREY = 5  # the default cycle's first colours differ in lightness alone
_MARGIN_PT = 26  # what the other axis's ticks and label take from a panel


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def is_bytes(column: str) -> bool:
    return column == "bytes" or column.endswith("_bytes")


def order(values: Iterable[Any], listed: Sequence[Any] = ()) -> list[Any]:
    """Distinct values as `where` lists them; otherwise numbers ascend and text keeps its order."""

    def place(value: Any) -> Any:
        asked = next((n for n, each in enumerate(listed) if same(each, value)), len(listed))
        return value is None, asked, not is_number(value), value if is_number(value) else 0

    return sorted(dict.fromkeys(map(scalar, values)), key=place)


def check_count(count: int, option: str, column: str) -> None:
    if count > MAX_CATEGORIES:
        raise FigflowError(
            f"{option}: '{column}' has {count:,} values, and the limit is {MAX_CATEGORIES}. "
            "Choose some with `where`, or use `kind: line`."
        )


def byte_system(sizes: Iterable[Any]) -> str:
    """`decimal` if sizes were chosen in GB, and otherwise `binary`."""
    known = [size for size in sizes if is_number(size) and size > 0]
    in_decimal = [size % 10 ** max(len(str(int(size))) - 3, 3) == 0 for size in known]
    return "decimal" if known and all(in_decimal) else "binary"


def texts(column: str, values: Sequence[Any], unit: str | None = None) -> list[str]:
    """Values as a reader would write them, no two different ones alike. Not escaped."""
    exact = ["unknown" if value is None else str(value) for value in values]
    unit = unit or (byte_system(values) if is_bytes(column) else None)

    def short(value: float) -> str:
        if is_bytes(column):
            return figstyle.format_bytes(value, unit)
        return f"{value:.6g}" if isinstance(value, float) else str(value)

    try:
        made = [short(v) if is_number(v) else text for v, text in zip(values, exact, strict=True)]
    except ValueError as error:
        raise FigflowError(f"unit: {error}") from None
    return made if len(set(made)) == len(set(exact)) else exact


def names(canvas: Canvas, column: str, values: Sequence[Any], unit: str | None = None) -> list[str]:
    """As `texts`, but escaped, and with the labels that `series` declares."""
    written = zip(values, texts(column, values, unit), strict=True)
    return [
        canvas.literal(text)
        if is_number(value) and canvas.name(column, value) == canvas.literal(value)
        else canvas.name(column, value)
        for value, text in written
    ]


def series_label(canvas: Canvas, computed: Computed, key: str, template: str | None) -> str:
    """A bare number says little in a legend, so it gets its unit or its column's name."""
    look = canvas.look(key)
    if template is not None or "label" in look.declared or not computed.series[key]:
        return look.label
    said = []
    for column, value in computed.series[key].items():
        others = list(dict.fromkeys(s[column] for s in computed.series.values() if column in s))
        text = names(canvas, column, others)[others.index(value)]
        if is_number(value) and not is_bytes(column) and not any(map(str.isalpha, text)):
            text = f"{canvas.literal(canvas.words(column))} {text}{_unit(column)}"
        said.append(text)
    return ", ".join(said)


def _unit(column: str) -> str:
    suffix = "" if "_per_" in column else column.rpartition("_")[2]
    return f" {suffix}" if suffix in ("s", "ms", "us") and "_" in column else ""


def add_legend(canvas: Canvas, computed: Computed, key: str, handle: Any, label: Any) -> None:
    if len(computed.series) > 1 or label or "label" in canvas.look(key).declared:
        canvas.legend(handle, series_label(canvas, computed, key, label))


def label_axis(canvas: Canvas, axis: Axis, column: str) -> None:
    """Name an axis of categories. Sizes carry their unit on the ticks."""
    unit = _unit(column).strip()
    axis.set_label_text(canvas.literal(canvas.words(column) + (f" ({unit})" if unit else "")))


def text_width_pt(text: str) -> float:
    from matplotlib import rcParams
    from matplotlib.font_manager import FontProperties
    from matplotlib.textpath import text_to_path

    font = FontProperties(size=rcParams["xtick.labelsize"])
    return max(
        float(text_to_path.get_text_width_height_descent(line or " ", font, False)[0])
        for line in text.split("\n")
    )


def ticks(
    canvas: Canvas, axis: Axis, places: Any, labels: Sequence[str], taken_pt: float = 0
) -> None:
    """Name places a unit apart: level if they fit, else slanted, upright, or every nth."""
    from matplotlib import rcParams
    from matplotlib.font_manager import FontProperties

    across = axis.axis_name == "x"  # type: ignore[attr-defined]
    low, high = places[0] - 0.6, places[-1] + 0.6
    length_pt = (canvas.width_in if across else canvas.height_in) * 72 - _MARGIN_PT - taken_pt
    step_pt = max(length_pt, 10) / (high - low)
    line_pt = FontProperties(size=rcParams["xtick.labelsize"]).get_size_in_points() * 1.1
    widths = np.array([text_width_pt(label) for label in labels])
    needed = max((widths[1:] + widths[:-1]) / 2, default=0) + 1.5
    style: dict[str, Any] = {}
    if across and needed > step_pt:
        slanted = step_pt >= 2 * line_pt and widths.max() > 3 * line_pt
        style = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"} if slanted else {}
        style = style or {"rotation": 90}
    stride = 1 if across and not style else int(np.ceil(line_pt / step_pt))
    if stride > 1:
        warnings.warn(
            f"only one in {stride} of the {len(labels)} categories has room for its name",
            stacklevel=1,
        )
    axis.set_ticks(list(places)[::stride], list(labels)[::stride], **style)
    axis.set_tick_params(length=0)
    if across:
        axis.axes.set_xlim(low, high)
    else:
        axis.axes.set_ylim(high, low)


def dodge(frame: pd.DataFrame, keys: Sequence[str]) -> tuple[Any, float]:
    """The centre of each row's bar within its `_place`, and the bars' width."""
    if not frame.drop_duplicates(["series", "_place"])["_place"].duplicated().any():
        return frame["_place"].to_numpy(float), GROUP_WIDTH * 0.85
    width = GROUP_WIDTH / len(keys)
    slots = frame["series"].map({key: n for n, key in enumerate(keys)}).to_numpy(float)
    return frame["_place"].to_numpy(float) + (slots - (len(keys) - 1) / 2) * width, width


def fill(canvas: Canvas, look: SeriesLook, among: int) -> dict[str, Any]:
    """A bar's look. It is hatched where colour alone might not tell it from the others."""
    from matplotlib.colors import to_hex

    cycle = [to_hex(each.color) for each in figstyle.looks()]
    alike = among > 1 and to_hex(look.color) in cycle[_APART_IN_GREY:]
    hatched = alike or "hatch" in look.declared or "hatch" in figstyle.cycled()
    return {
        "facecolor": look.color,
        "hatch": look.hatch if hatched and look.hatch else None,
        "hatchcolor": canvas.ink_on(look.color),
        "linewidth": 0,
    }


def whiskers(
    ax: Any, places: Any, low: Any, high: Any, bar: Any = None, *, horizontal: bool = False
) -> None:
    """Intervals over bars. Over a `bar` that is filled with black they get a white edge."""
    from matplotlib.colors import to_rgb

    known = np.isfinite(np.asarray(low, float) + np.asarray(high, float))
    if not known.any():
        return
    places, low, high = (np.asarray(each, float)[known] for each in (places, low, high))
    if bar and max(to_rgb(bar["facecolor"])) < 0.35:
        (ax.hlines if horizontal else ax.vlines)(places, low, high, color="white", linewidth=1.4)
    middle, half = (low + high) / 2, abs(high - low) / 2
    style = {"fmt": "none", "ecolor": "black", "elinewidth": 0.6, "capsize": 1.2, "zorder": 3}
    if horizontal:
        ax.errorbar(middle, places, xerr=half, **style)
    else:
        ax.errorbar(places, middle, yerr=half, **style)


def unit_line(canvas: Canvas, *, horizontal: bool = False, named: bool = True) -> None:
    """The baseline of normalised values."""
    across = canvas.ax.axvline if horizontal else canvas.ax.axhline
    line = across(1, color="0.35", linewidth=0.6, linestyle="dashed", marker="", zorder=1.5)
    if named and "Baseline" not in canvas.entries:
        canvas.legend(line, "Baseline", last=True)


def mark_gaps(ax: Any, places: Any, known: Any, *, horizontal: bool) -> None:
    """Write "n/a" at places with no value, where a bare gap would read as zero."""
    from matplotlib import rcParams

    for at in np.setdiff1d(places, np.asarray(places)[np.asarray(known)]):
        ax.annotate(
            "n/a",
            (0, at) if horizontal else (at, 0),
            (2, 0) if horizontal else (0, 2),
            xycoords=ax.get_yaxis_transform() if horizontal else ax.get_xaxis_transform(),
            textcoords="offset points",
            rotation=0 if horizontal else 90,
            ha="left" if horizontal else "center",
            va="center" if horizontal else "bottom",
            fontsize=rcParams["legend.fontsize"],
        )


def whole_ticks(axis: Axis, column: str, values: pd.Series, axes: dict[str, Any]) -> None:
    """A count, such as GPUs or steps, gets no tick at 2.5, and 2M in place of an exponent."""
    from matplotlib.ticker import EngFormatter, MaxNLocator

    plain_axis = not (is_bytes(column) or column.endswith("_s") or "xscale" in axes)
    if not plain_axis or (values.dropna() % 1).any():
        return
    if values.max() >= 10**6 and values.min() < values.max() / 2:
        axis.set_major_formatter(EngFormatter(sep=""))
    elif values.max() - values.min() < 40:
        axis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True))
