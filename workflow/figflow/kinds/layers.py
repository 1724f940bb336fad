"""Memory at each module call of a forward and a backward pass."""

from __future__ import annotations

from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import Field

from figflow.errors import FigflowError, listing
from figflow.kinds import Computed, _series
from figflow.lazy import np, pd
from figflow.memory import layers
from figflow.spec.base import Texts
from figflow.spec.figures import Cosmetic, Panel
from figflow.tables.rows import scalar
from figflow.tables.values import key_of

if TYPE_CHECKING:
    from figflow.kinds._canvas import Canvas
    from figflow.tables.selection import Selection

MAX_HIGHLIGHTS = 5000
MOST_PEAKS = 4
_LABELS = {
    "allocated": "Allocated",
    "reserved": "Reserved",
    "activation": "Activations",
    "cumulative_activation": "Activations so far",
    "gathered": "All-gathered",
    "cumulative_gathered": "Gathered so far",
    "parameter": "Parameters",
}
_OF_ONE_CALL = ("activation", "gathered", "parameter")  # amounts, where the others are levels
_PALENESS = {"forward": 0.0, "backward": 0.5}
_MARKERS = ("o", "s", "D", "^", "P", "X")


class Options(Panel):
    """A layer trace, with a curve for each run. CSV: `series, step, module, phase, bytes`, and
    `highlight` with that option."""

    y: Literal[
        "allocated",
        "reserved",
        "activation",
        "cumulative_activation",
        "gathered",
        "cumulative_gathered",
        "parameter",
    ] = "allocated"
    """What to plot. Use `panels` for several."""
    highlight: Texts = Field(default=[], max_length=len(_MARKERS))
    """Mark the modules whose names match these patterns, such as `"*.conv2"`."""
    peak: Annotated[bool | None, Cosmetic] = None
    """Mark each run's highest point and name its module. The default is on for `allocated`."""
    boundary: Annotated[bool | None, Cosmetic] = None
    """Mark where the backward pass begins. The default is on for a single run."""
    unit: Annotated[str | None, Cosmetic] = None
    """`GiB`, `GB` and so on, or `decimal`. The default is the binary unit that fits."""


def table(data: Selection, options: Options) -> str:
    return "layers"


def compute(data: Selection, options: Options) -> Computed:
    data.filters("layers")
    if options.window:
        raise FigflowError("window: a layer trace has no clock. Use `axes: {xlim: [FIRST, LAST]}`.")
    by = data.run_columns()
    _series.check_count(len(data.runs), by)
    result, frames = Computed(pd.DataFrame(), extra={"boundaries": {}}), []
    order = _series.sorter(data, by)
    for run in sorted(data.runs, key=lambda run: order([run.labels.get(name) for name in by])):
        calls, rows = run.table("layers"), data.rows(run, "layers")
        if calls["step"].duplicated().any():
            raise FigflowError(
                f"{run.name} joins several layer traces. Give each a run of its own."
            )
        if rows.empty:
            continue
        if options.y == "cumulative_activation":  # summed before `where` takes any call away
            values = rows["step"].map(layers.cumulative_activations(calls).set_axis(calls["step"]))
        else:
            values = rows[f"{options.y}_bytes"]
        columns = {name: run.labels.get(name) for name in by}
        key = key_of(list(columns.values()))
        frame = rows[["step", "module", "phase"]].assign(bytes=values.astype("int64"))
        frames.append(frame.assign(series=key)[["series", *frame]])
        result.series[key], result.details[key] = columns, dict(run.labels)
        totals = {name: n for name, n in layers.totals(calls).items() if isinstance(n, int)}
        result.stats[key] = _series.statistics(values) | totals
        backward = calls["step"][calls["phase"] == "backward"]
        result.extra["boundaries"][key] = scalar(backward.min())
    if not frames:
        raise data.nothing("layers")
    frame = pd.concat(frames, ignore_index=True)
    result.frame = frame = frame.assign(module=frame["module"].map(layers.unwrapped))
    if options.highlight:
        frame["highlight"] = _matches(frame["module"], options.highlight)
    return result


def _matches(modules: pd.Series, patterns: list[str]) -> pd.Series:
    """The first pattern that each module matches, or nothing."""
    names = modules.unique()
    found: dict[str, str] = {}
    for pattern in reversed(patterns):
        if not (own := [name for name in names if fnmatchcase(name, pattern)]):
            raise FigflowError(
                f"highlight: no module matches {pattern!r}. A pattern covers the whole name, and * "
                f"stands for any text. The modules are {listing(names, 12)}."
            )
        found |= dict.fromkeys(own, pattern)
    matched = modules.map(lambda name: found.get(name, ""))
    if (count := (matched != "").sum()) > MAX_HIGHLIGHTS:
        raise FigflowError(
            f"highlight: {count:,} calls match, and the limit is {MAX_HIGHLIGHTS:,}. "
            "Use a narrower pattern."
        )
    return matched


def draw(canvas: Canvas, computed: Computed, options: Options) -> pd.DataFrame:
    from matplotlib.lines import Line2D
    from matplotlib.patches import Patch

    ax, frame, drawn, colors = canvas.ax, computed.frame, [], {}
    span = frame["step"].min(), frame["step"].max() + 1
    single = len(computed.series) == 1
    for place, (key, rows) in enumerate(frame.groupby("series", sort=False)):
        look = canvas.look(key)
        colors[key] = color = "black" if single and "color" not in look.declared else look.color
        # Runs of one model often coincide, so each is thinner than the one under it.
        width = 1.0 if single else 0.6 * 3 ** (1 - place / (len(computed.series) - 1))
        pen = {"color": color, "linewidth": width, "linestyle": look.dense_linestyle, "marker": ""}
        drawn.append(_draw_curve(canvas, rows, span, pen, options.y in _OF_ONE_CALL))
        canvas.series_legend(key, Line2D([], [], **pen))
    boundary = single if options.boundary is None else options.boundary
    for phase in [] if boundary and single and not _recomputes(frame) else frame["phase"].unique():
        shade = Patch(facecolor=str(0.15 + 0.85 * _PALENESS[phase]), linewidth=0)
        canvas.legend(shade, phase.capitalize(), last=True)
    for pattern, marker, color in zip(options.highlight, _MARKERS, "134567", strict=False):
        rows = frame[frame["highlight"] == pattern]
        style: dict[str, Any] = {
            "color": f"C{color}",
            "marker": marker,
            "ms": 2.8,
            "mew": 0,
            "linestyle": "",
        }
        (marks,) = ax.plot(rows["step"] + 0.5, rows["bytes"], zorder=4, **style)
        canvas.legend(marks, canvas.literal(pattern), last=True)

    named = options.y == "allocated" if options.peak is None else options.peak
    lines = _mark_peaks(canvas, frame, colors, boundary) if named else 0
    if boundary:
        _mark_boundaries(canvas, computed, colors)
    # Room above the curves for the peaks' names and the passes' names.
    text_share = max(lines, boundary) * 0.125 / max(canvas.height_in - 0.45, 0.3)
    top = max(frame["bytes"].max(), 1) * 1.06 / (1 - min(text_share, 0.6))
    ax.set(xlim=span, ylim=(0, top), xlabel="Module call")
    ax.locator_params(axis="x", integer=True)
    canvas.axis(ax.yaxis, "bytes", options.unit, _LABELS[options.y])
    canvas.same_y = True
    return pd.concat(drawn)


def _recomputes(frame: pd.DataFrame) -> bool:
    backward = frame["phase"] == "backward"
    return bool((backward.cummax() & ~backward).any())


def _draw_curve(
    canvas: Canvas, rows: pd.DataFrame, span: tuple[int, int], pen: dict[str, Any], dots: bool
) -> pd.DataFrame:
    """Each call is a dot, or a step one unit wide. Calls that `where` took away leave a gap."""
    step = rows["step"].to_numpy()
    stretch = np.cumsum(np.diff(step, prepend=step[0]) > 1)
    keep = canvas.reduce(step, [rows["bytes"].to_numpy()], span)
    if "highlight" in rows:
        keep = np.union1d(keep, np.flatnonzero(rows["highlight"] != ""))
    rows, step, joined = rows.iloc[keep], step[keep], np.diff(stretch[keep]) == 0
    level = rows["bytes"].to_numpy(float)
    end = np.r_[np.where(joined, step[1:], step[:-1] + 1), step[-1] + 1]
    before = np.r_[level[0], np.where(joined, level[:-1], level[1:])]
    for phase in rows["phase"].unique():
        own = (rows["phase"] == phase).to_numpy()
        style: dict[str, Any] = pen | {
            "color": canvas.paler(pen["color"], _PALENESS[phase]),
            "label": f"_{phase}",
        }
        if dots:
            style |= {"marker": "o", "ms": 0.4 + 1.4 * pen["linewidth"], "mew": 0, "linestyle": ""}
            canvas.ax.plot(step[own] + 0.5, level[own], **style)
            continue
        goes_on = np.r_[joined & own[1:], False]
        x = np.column_stack([step, step, end, np.full(len(step), np.nan)])
        y = np.column_stack([before, level, level, level])
        shown = np.column_stack([own & ~np.r_[False, joined & own[:-1]], own, own, own & ~goes_on])
        canvas.ax.plot(x[shown], y[shown], **style)
    return rows


def _mark_peaks(canvas: Canvas, frame: pd.DataFrame, colors: dict[str, Any], beside: bool) -> int:
    """Name the peaks in a key of their own, since those of similar runs coincide."""
    from matplotlib.legend import Legend

    peaks = frame.loc[frame.groupby("series", sort=False)["bytes"].idxmax()]
    peaks = peaks.nlargest(MOST_PEAKS, "bytes").sort_index()
    handles = []
    for peak, marker in zip(peaks.itertuples(), "v^<>", strict=False):
        style = {"color": colors[peak.series], "mfc": "white", "ms": 4, "linestyle": ""}
        handles += canvas.ax.plot(peak.step + 0.5, peak.bytes, marker=marker, zorder=5, **style)
    labels = [canvas.literal(f"Peak: {module}") for module in peaks["module"]]
    if beside:  # the passes' names are at the top
        for handle, label in zip(handles, labels, strict=True):
            canvas.legend(handle, label, last=True)
        return 0
    spacing: dict[str, Any] = {"borderaxespad": 0, "handlelength": 1, "labelspacing": 0.1}
    canvas.ax.add_artist(Legend(canvas.ax, handles, labels, loc="upper left", **spacing))
    return len(handles)


def _mark_boundaries(canvas: Canvas, computed: Computed, colors: dict[str, Any]) -> None:
    from figflow.kinds._blocks import label_if_room

    ax, steps = canvas.ax, computed.frame["step"]
    found = {k: step for k, step in computed.extra["boundaries"].items() if step is not None}
    places = set(found.values())
    for step, key in {step: key for key, step in found.items()}.items():
        color = "0.45" if len(places) == 1 else colors[key]
        ax.axvline(step, color=color, linewidth=0.6, linestyle="dashed", marker="", zorder=1)
    if len(places) == 1:
        (step,) = places
        for text, ends in (("Forward", (steps.min(), step)), ("Backward", (step, steps.max()))):
            if ends[0] < ends[1]:
                label_if_room(ax, (*ends, 0.7, 1.2), text, transform=ax.get_xaxis_transform())
