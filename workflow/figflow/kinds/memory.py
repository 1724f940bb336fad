"""Memory in use over time, as steps or as stacked areas."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Any, Self

from pydantic import Field, model_validator

from figflow.errors import FigflowError
from figflow.kinds import Computed, _devices, _series
from figflow.lazy import np, pd
from figflow.spec.base import Seconds, Texts
from figflow.spec.figures import Look, Panel
from figflow.timeline.events import Events, Samples
from figflow.timeline.levels import Curve, levels
from figflow.timeline.rows import matching

if TYPE_CHECKING:
    from figflow.kinds._canvas import Canvas
    from figflow.timeline.run import Run
    from figflow.timeline.selection import Selection

MAX_MARKERS = 5000
SMOOTH_POINTS = 2**12


class Options(Panel):
    """Memory in use over time. CSV: `series, time_s, bytes`, and `top_bytes` when stacked."""

    by: Texts = Field(default=[])
    """A curve for each value of these columns. Runs, devices and ranks are always kept apart."""
    y: str | None = None
    """For a plain table with a `time` column: its column of bytes."""
    stacked: bool = False
    """Draw the series as areas on top of one another."""
    average: bool = False
    """Add the time-weighted average as a dashed line: of the whole stack, or of each curve."""
    reserved: bool = False
    """Add the memory that the allocator has reserved."""
    iterations: bool = False
    """Mark where each iteration starts."""
    markers: bool = False
    """Mark each allocation and free."""
    oom: bool = True
    """Mark where memory ran out."""
    smooth: Annotated[Seconds, Field(gt=0)] | None = None
    """Draw the average over this much time instead. It lowers the peaks."""
    unit: Annotated[str | None, Look] = None
    """`GiB`, `GB` and so on, or `decimal`. The default is the binary unit that fits."""
    time_unit: Annotated[str | None, Look] = None
    """`ms`, `s`, `min` or `h`."""

    @model_validator(mode="after")
    def _compatible(self) -> Self:
        if sum((self.stacked, self.markers, self.smooth is not None)) > 1:
            raise ValueError("choose one of `stacked`, `markers` and `smooth`")
        return self


def table(data: Selection, options: Options) -> str:
    return "rows" if data.has("rows") and (options.y or not data.has("memory")) else "memory"


def _rows(key: str, role: str, time: Any, level: Any, of: str = "") -> pd.DataFrame:
    columns = {"series": key, "time_s": np.asarray(time, float), "bytes": level}
    return pd.DataFrame(columns | {"_role": role, "_of": of})


def _curve_rows(key: str, role: str, curve: Curve, options: Options) -> pd.DataFrame:
    time, level, area, *top = curve.columns()
    if options.smooth and role == "level" and time[-1] > time[0]:
        at = np.linspace(time[0], time[-1], SMOOTH_POINTS)
        low, high = (np.clip(at + side * options.smooth / 2, at[0], at[-1]) for side in (-1, 1))
        means = (np.interp(high, time, area) - np.interp(low, time, area)) / (high - low)
        return _rows(key, role, at, means.round().astype(np.int64))
    rows = _rows(key, role, time, level)
    return rows.assign(top_bytes=top[0]) if top else rows


def _events(data: Selection, run: Run, by: list[str], options: Options) -> Events | Samples:
    if table(data, options) == "memory":
        return Events(data, run, "memory", by, data.window(run))
    sized = [name for name in data.columns("rows") if name.split("_")[-1] == "bytes"]
    if "time_s" not in run.columns("rows") or (options.y is None and len(sized) != 1):
        raise FigflowError(
            f"{run.absent('memory')} For a plain table, name its time with `columns: {{time: ...}}` "
            "and its memory with `y`; `units` says what they are in."
        )
    column = data.column("rows", options.y or sized[0], "y")
    rows = data.rows(run, "rows")
    rows = rows.assign(**{column: _series.numbers(rows, column, "y")})
    start, end = data.window(run)
    window = max(start, rows["time_s"].min()), min(end, rows["time_s"].max())
    if not np.isfinite([start, end]).all():
        run.extend(window)
    return Samples(rows, column, by, data.window(run))


def compute(data: Selection, options: Options) -> Computed:
    name = table(data, options)
    data.filters(name)
    by = [data.column(name, column, "by") for column in options.by]
    if options.stacked:
        data.one_run()
    by = [column for column in data.run_columns() if column not in by] + by
    if name == "memory":
        data, by = _devices.apart(data, by)
    order, frames = _series.sorter(data, by), []
    result = Computed(pd.DataFrame())
    for run in data.runs:
        found = levels(_events(data, run, by, options), order if options.stacked else None)
        _series.check_count(len(found), by)
        own = []
        for values in sorted(found, key=order):
            key, curve = _series.key_of(values), found[values]
            result.series[key] = columns = dict(zip(by, values, strict=True))
            result.details[key] = run.labels | _job_details(data, run, columns)
            result.stats[key] = {"max": curve.peak, "min": curve.least, "mean": curve.mean}
            own.append(_curve_rows(key, "level", curve, options))
            if options.average and not options.stacked:
                own.append(_rows(f"{key} (average)", "average", curve.span, round(curve.mean), key))
        if found and options.stacked:
            total = _total(own, sum(curve.mean for curve in found.values()))
            result.stats.setdefault(_series.WHOLE, total)
            if options.average:
                own.append(_rows("average", "average", data.window(run), round(total["mean"])))
        own += _marks(data, run, by, options) if found else []
        frames += [rows.assign(time_s=rows["time_s"] - data.zero(run)) for rows in own]
    if not frames:
        raise data.nothing(name)
    whole = pd.concat(frames, ignore_index=True)
    result.frame = whole.astype({c: "Int64" for c in ("bytes", "top_bytes") if c in whole})
    result.extra = data.time_facts()
    if options.markers and len(whole) > MAX_MARKERS:
        raise FigflowError(
            f"markers: the window holds more than {MAX_MARKERS:,} events, whose marks would be a "
            "blot. Choose a shorter `window`."
        )
    return result


def _total(layers: list[pd.DataFrame], mean: float) -> dict[str, float]:
    return {"max": max(int(rows["top_bytes"].max()) for rows in layers), "mean": mean}


def _job_details(data: Selection, run: Run, columns: dict[str, Any]) -> dict[str, Any]:
    jobs = run.jobs
    for name, wanted in (data.where | {name: [value] for name, value in columns.items()}).items():
        if name in jobs:
            jobs = jobs[matching(jobs[name], wanted)]
    return _series.constants(jobs)


def _marks(data: Selection, run: Run, by: list[str], options: Options) -> list[pd.DataFrame]:
    (start, end), frames = data.window(run), []
    if options.reserved:
        data.require("reserved")
        apart = [name for name in by if name in run.columns("reserved")]
        for values, curve in levels(Events(data, run, "reserved", apart, (start, end))).items():
            key = f"{_series.key_of(values)} (reserved)" if values else "reserved"
            frames.append(
                _curve_rows(key, "reserved", curve, options).assign(_of=_series.key_of(values))
            )
    if options.iterations:
        data.require("iterations")
        times = data.rows(run, "iterations")["start_s"]
        frames.append(_rows("iteration", "iteration", times[times.between(start, end)], pd.NA))
    if options.oom and "marks" in run.tables:
        marks = data.rows(run, "marks")
        times = marks["time_s"][(marks["mark"] == "oom") & marks["time_s"].between(start, end)]
        frames.append(_rows("oom", "oom", times, pd.NA))
    return [rows for rows in frames if len(rows)]


def _held(level: np.ndarray) -> slice:
    """From just before the first byte to the last free, so that idle jobs leave the axis alone."""
    used = np.flatnonzero(level)
    return slice(max(used[0] - 1, 0), used[-1] + 2) if len(used) else slice(0, 0)


def _steps(rows: pd.DataFrame, column: str) -> tuple[np.ndarray, np.ndarray]:
    held = _held(rows["bytes"].to_numpy(np.int64))
    time, level = rows["time_s"].to_numpy(copy=True)[held], rows[column].to_numpy(np.int64)[held]
    if len(time) > 1 and rows["bytes"].iloc[held.start] == 0:
        time[0] = time[1]
    return time, level


def draw(canvas: Canvas, computed: Computed, options: Options) -> pd.DataFrame:
    ax, drawn = canvas.ax, []
    for (role, key), rows in computed.frame.groupby(["_role", "series"], sort=False):
        if role in ("level", "reserved") and not options.markers:
            kept = ["bytes", "top_bytes"] if options.stacked and role == "level" else ["bytes"]
            heights = [rows[name].to_numpy(np.int64) for name in kept]
            rows = rows.iloc[
                canvas.reduce(rows["time_s"].to_numpy(), heights, computed.extra["span_s"])
            ]
        drawn.append(rows)
        if role != "level":
            _draw_mark(canvas, computed, role, rows)
        elif options.stacked:
            _draw_layer(canvas, key, rows, 1 - len(drawn) / (len(computed.series) + 1))
        else:
            _draw_curve(canvas, computed, key, rows, options)
    canvas.time_axis(ax, options.time_unit)
    canvas.axis(ax.yaxis, "bytes", options.unit)
    ax.set_ylim(min(0, computed.frame["bytes"].min()), None, auto=True)
    ax.update_datalim([(computed.extra["span_s"][0], 0)])
    for line in ax.lines:
        line.sticky_edges.y[:] = [0]
    canvas.same_y = True
    return pd.concat(drawn)


def _draw_layer(canvas: Canvas, key: str, rows: pd.DataFrame, zorder: float) -> None:
    """Each layer is filled down to zero, and the ones under it are painted over that."""
    from matplotlib.patches import Polygon

    import figstyle

    look, (time, top) = canvas.look(key), _steps(rows, "top_bytes")
    # Where the layer has no thickness, its top is not kept up to date.
    top = np.where(_steps(rows, "bytes")[1] == 0, 0, top)
    outline = np.column_stack(
        [np.repeat(time, 2), np.concatenate([[0], np.repeat(top[:-1], 2), [0]])]
    )
    moved = np.concatenate([[True], (np.diff(outline, axis=0) != 0).any(axis=1)])
    hatched = (
        "hatch" in look.declared or "hatch" in figstyle.cycled() or look.dense_linestyle != "solid"
    )
    area = Polygon(outline[moved], facecolor=look.color, linewidth=0, zorder=zorder)
    area.set(hatch=look.hatch if hatched else None, hatchcolor=canvas.ink_on(look.color))
    area.sticky_edges.y[:] = [0]
    canvas.ax.add_artist(area)
    canvas.ax.update_datalim(outline)
    canvas.series_legend(key, area)


def _draw_curve(
    canvas: Canvas, computed: Computed, key: str, rows: pd.DataFrame, options: Options
) -> None:
    look, (time, level) = canvas.look(key), _steps(rows, "bytes")
    alone = not computed.series[key] and "color" not in look.declared
    style = {"color": "black" if alone else look.color, "linestyle": look.dense_linestyle}
    step = "default" if options.smooth else "steps-post"
    from matplotlib import rcParams

    width = max(0.5, rcParams["lines.linewidth"] * (0.5 if alone else 0.7))
    (line,) = canvas.ax.plot(time, level, drawstyle=step, linewidth=width, marker="", **style)
    canvas.series_legend(key, line)
    if options.markers:
        change = np.diff(level, prepend=level[:1])
        for label, marker, chosen in (("Allocation", "^", change > 0), ("Free", "v", change < 0)):
            face = style["color"] if marker == "^" else "white"
            (marks,) = canvas.ax.plot(
                time[chosen], level[chosen], marker, color=style["color"], mfc=face, markersize=2.5
            )
            canvas.legend(marks, label, last=True)


def _draw_mark(canvas: Canvas, computed: Computed, role: str, rows: pd.DataFrame) -> None:
    import figstyle

    ax, time, of = canvas.ax, rows["time_s"].to_numpy(), rows["_of"].iloc[0]
    several = len(computed.series) > 1 and of in computed.series
    color, suffix = (
        (canvas.look(of).color, f", {canvas.look(of).label}") if several else ("0.45", "")
    )
    across: dict[str, Any] = {"transform": ax.get_xaxis_transform()}
    handle: Any
    if role == "reserved":
        level = rows["bytes"].to_numpy(np.int64)
        (handle,) = ax.plot(
            time, level, drawstyle="steps-post", ls=":", lw=0.9, marker="", color=color
        )
        label = f"Reserved{suffix}"
    elif role == "average":
        level = rows["bytes"].to_numpy(np.int64)
        (handle,) = ax.plot(
            time, level, ls="--", lw=0.9, marker="", color=color if several else "black"
        )
        label = (
            f"Average{suffix}"
            if several
            else f"Average ({figstyle.format_bytes(level[0], 'binary')})"
        )
    elif role == "iteration":
        handle = ax.vlines(time, 0, 1, color="0.75", linewidth=0.5, zorder=0, **across)
        label = "Iteration start"
    else:
        (handle,) = ax.plot(
            time, [0.97] * len(time), "X", color="#b2182b", ms=5, mew=0, clip_on=False, **across
        )
        label = "Out of memory"
    canvas.legend(handle, label, last=True)
