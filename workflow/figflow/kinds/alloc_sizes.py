"""How large allocations are: their CDF, or their sum from the smallest up."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import Field

from figflow.errors import FigflowError
from figflow.kinds import Computed, _series, _usage
from figflow.lazy import np, pd
from figflow.spec.base import Texts
from figflow.spec.figures import Cosmetic, Panel
from figflow.tables.events import Events
from figflow.tables.values import key_of

if TYPE_CHECKING:
    from figflow.kinds._canvas import Canvas
    from figflow.tables.selection import Selection

MOST_SIZES = 2**18
_POOL = {"size": "max", "least": "min", "count": "sum", "sum": "sum"}


class Options(Panel):
    """The sizes of allocations. CSV: `series, size_bytes, count, fraction, cumulative_bytes`."""

    by: Texts = Field(default=[])
    """A curve for each value of these columns. Runs, devices and ranks are always kept apart."""
    show: Annotated[Literal["cdf", "sum"], Cosmetic] = "cdf"
    """`cdf` is the share of allocations up to each size. `sum` adds them up, smallest first."""
    unit: Annotated[str | None, Cosmetic] = None
    """`GiB`, `GB` and so on, or `decimal`. The default is the binary unit that fits."""


def table(data: Selection, options: Options) -> str:
    return "memory"


def _pooled(tally: pd.DataFrame, bits: int) -> pd.DataFrame:
    """One row for the sizes of a series that agree in their leading bits."""
    size = tally["size"].to_numpy()
    shift = np.maximum(np.frexp(size)[1] - bits, 0)
    groups = tally.groupby(["series", pd.Series(size >> shift << shift, name="bin")])
    return groups.agg(_POOL).reset_index(level="series").reset_index(drop=True)


def _tally(events: Events) -> pd.DataFrame:
    """Sorted by series and size. A pool stands at its largest size, so it is on the true curve."""
    tally, bits = pd.DataFrame(columns=["series", *_POOL], dtype=np.int64), 64
    for _, series, size in events.blocks():
        new = pd.DataFrame({"series": series, "size": size, "least": size, "count": 1, "sum": size})
        tally = _pooled(pd.concat([tally, new[size > 0]], ignore_index=True), bits)
        while len(tally) > MOST_SIZES and bits > 1:
            bits = min(bits - 1, 12)
            tally = _pooled(tally, bits)
    return tally


def compute(data: Selection, options: Options) -> Computed:
    data.require("memory")
    data, by = _usage.divided(data, options.by, None)
    # A `level` row says what was held already, and is no allocation.
    allocs = data.narrowed("event", "alloc") if "event" in data.columns("memory") else data
    found: dict[Any, Any] = {}
    for run in data.runs:
        events = Events(allocs, run, "memory", by, data.window(run))
        tally = _tally(events)
        keys = {number: values for values, number in events.keys.items()}
        found |= {keys[number]: (run, rows) for number, rows in tally.groupby("series")}
    if not found:
        raise FigflowError(
            "no row of `memory` here has the event `alloc`; sampled levels have no sizes. "
            f"{data.runs[0].describe()}"
        )
    _series.check_count(len(found), by)
    result, frames = Computed(pd.DataFrame(), extra={"on_host": _usage.on_host(data, None)}), []
    for values in sorted(found, key=_series.sorter(data, by)):
        key, (run, rows) = key_of(values), found[values]
        result.series[key] = columns = dict(zip(by, values, strict=True))
        result.details[key] = _usage.details(data, run, columns)
        result.stats[key] = _statistics(rows)
        curve = {"series": key, "size_bytes": rows["size"], "count": rows["count"]}
        curve["fraction"] = rows["count"].cumsum() / rows["count"].sum()
        frames.append(pd.DataFrame(curve | {"cumulative_bytes": rows["sum"].cumsum()}))
        if spread := (rows["size"] / rows["least"] - 1).max():
            result.notes.append(
                f"'{key}' has so many sizes that those within {spread:.3%} of one another are "
                "pooled. Its percentiles can be that much too high"
            )
    result.frame = pd.concat(frames, ignore_index=True)
    return result


def _statistics(rows: pd.DataFrame) -> dict[str, float]:
    size, upto = rows["size"].to_numpy(), rows["count"].cumsum().to_numpy()
    count, total = int(upto[-1]), int(rows["sum"].sum())
    found: dict[str, float] = {"count": count, "mean": total / count, "sum": total}
    found |= {"min": int(rows["least"].iloc[0]), "max": int(size[-1])}
    for name, share in {"median": 0.5, "p90": 0.9, "p95": 0.95, "p99": 0.99}.items():
        place = share * (count - 1)
        low, high = size[np.searchsorted(upto, [np.floor(place), np.ceil(place)], "right")]
        found[name] = float(low + (high - low) * (place % 1))
    return found


def draw(canvas: Canvas, computed: Computed, options: Options) -> pd.DataFrame:
    ax, frame, drawn = canvas.ax, computed.frame, []
    span = np.log(frame["size_bytes"].min()), np.log(frame["size_bytes"].max())
    for key, rows in frame.groupby("series", sort=False):
        kept = canvas.reduce(np.log(rows["size_bytes"].to_numpy()), [], span)
        rows = rows.iloc[np.union1d(kept, canvas.reduce(rows["fraction"].to_numpy(), [], (0, 1)))]
        look, fraction = canvas.look(key), np.append(0, rows["fraction"])
        style = {"color": look.color, "linestyle": look.linestyle, "marker": ""}
        if options.show == "cdf":
            size = rows["size_bytes"].to_numpy()
            (line,) = ax.plot(np.append(size[0], size), fraction, drawstyle="steps-post", **style)
        else:
            (line,) = ax.plot(fraction, np.append(0, rows["cumulative_bytes"]), **style)
        if len(computed.series) > 1:
            canvas.legend(line, _usage.legend_label(canvas, key, computed.series[key]))
        else:
            canvas.series_legend(key, line)
        drawn.append(rows)
    if options.show == "cdf":
        ax.set(xscale="log", ylabel="CDF", ylim=(0, 1.02), yticks=[0, 0.25, 0.5, 0.75, 1])
        ax.yaxis.set_major_formatter("{x:g}")
        canvas.axis(
            ax.xaxis,
            "bytes",
            options.unit,
            "CPU allocation size" if computed.extra["on_host"] else "Allocation size",
        )
    else:
        ax.set(xlabel="Share, smallest first", xlim=(0, 1.02), xticks=[0, 0.25, 0.5, 0.75, 1])
        ax.xaxis.set_major_formatter("{x:g}")
        ax.set_ylim(0, frame["cumulative_bytes"].max() * 1.03)
        canvas.axis(ax.yaxis, "bytes", options.unit, "Cumulative sum")
    canvas.same_y = True
    return pd.concat(drawn)
