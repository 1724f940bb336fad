"""Persistent, average and peak memory, as horizontal bars."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field

from figflow.errors import listing
from figflow.kinds import Computed, _series, _usage
from figflow.lazy import np, pd
from figflow.memory.steady import summaries
from figflow.spec.base import Texts
from figflow.spec.figures import Cosmetic, Panel
from figflow.tables.values import key_of

if TYPE_CHECKING:
    from figflow.kinds._canvas import Canvas
    from figflow.tables.selection import Selection

MEASURES = ("persistent", "average", "peak")


class Options(Panel):
    """Persistent, average and peak memory. CSV: `series, measure, bytes, start_s, end_s, fallback`.

    The times say where each value was taken.
    """

    by: Texts = Field(default=[])
    """A group of bars for each value of these columns. Runs, devices and ranks are always kept
    apart."""
    y: str | None = None
    """For a plain table with a `time` column: its column of bytes."""
    unit: Annotated[str | None, Cosmetic] = None
    """`GiB`, `GB` and so on, or `decimal`. The default is the binary unit that fits."""


def table(data: Selection, options: Options) -> str:
    return _usage.table(data, options.y)


def compute(data: Selection, options: Options) -> Computed:
    data, by = _usage.divided(data, options.by, options.y)
    found: dict[Any, Any] = {}
    for run in data.runs:
        passes = [_usage.events(data, run, by, options.y) for _ in range(2)]
        found |= {values: (run, own) for values, own in summaries(*passes).items()}
    if not found:
        raise data.nothing(table(data, options))
    _series.check_count(len(found), by)
    result, rows, groups, late, still = Computed(pd.DataFrame()), [], {}, [], []
    result.notes += _usage.assumed(data, options.y)
    for values in sorted(found, key=_series.sorter(data, by)):
        key, (run, own) = key_of(values), found[values]
        groups[key] = columns = dict(zip(by, values, strict=True))
        result.details[key] = _usage.details(data, run, columns) | columns
        result.stats[key] = {measure: getattr(own, measure) for measure in MEASURES}
        for measure, value in result.stats[key].items():
            times = (own.peak_s, own.peak_s) if measure == "peak" else own.stretch
            fallback = own.fallback and measure != "peak"
            rows.append(
                (key, measure, round(value), *(t - data.zero(run) for t in times), fallback)
            )
        late += [key] if own.fallback else []
        still += [key] if own.average == own.persistent < own.peak else []
    if still:
        result.notes.append(
            f"the memory of {listing(still, 10)} does not move in the stretch that is averaged, so "
            "average equals persistent. A recording of more iterations gives a better average"
        )
    if late:
        result.notes.append(
            f"too little follows the peak of {listing(late, 10)} to give a steady state. "
            "Persistent and average come from 50% to 90% of the whole time, and are marked †"
        )
    names = ["series", "measure", "bytes", "start_s", "end_s", "fallback"]
    result.frame = pd.DataFrame(rows, columns=names)
    result.series = {measure: {"measure": measure} for measure in MEASURES}
    # `label` names the groups. The measures' looks are asked to fill it in too, and drop it.
    result.details |= dict.fromkeys(MEASURES, next(iter(result.details.values())))
    result.extra = {"groups": groups, "on_host": _usage.on_host(data, options.y)}
    return result


def _group_label(canvas: Canvas, computed: Computed, key: str, template: str | None) -> str:
    from figflow.kinds._looks import fill

    if template is not None:
        return canvas.literal(fill(template, computed.details[key], "label"))
    return ", ".join(canvas.name(*item) for item in computed.extra["groups"][key].items())


def draw(canvas: Canvas, computed: Computed, options: Options) -> None:
    from matplotlib.patches import Patch

    from figflow.kinds._fills import fill_style

    ax, frame, groups = canvas.ax, computed.frame, computed.extra["groups"]
    places, height = np.arange(len(groups)), 0.26
    for number, measure in enumerate(MEASURES):
        look, values = canvas.look(measure), frame["bytes"][frame["measure"] == measure]
        bars = ax.barh(places + (number - 1) * height, values, height, **fill_style(look))
        canvas.legend(bars[0], look.label if "label" in look.declared else measure.capitalize())
    late = set(frame["series"][frame["fallback"]])
    labels = [_group_label(canvas, computed, key, options.label) for key in groups]
    ax.set_yticks(places, [t + " †" * (key in late) for t, key in zip(labels, groups, strict=True)])
    if late:
        canvas.legend(Patch(visible=False), "† No steady state", last=True)
    by = list(next(iter(groups.values())))
    if len(by) == 1 and all(label[:1].isdigit() for label in labels):
        ax.set_ylabel(canvas.literal(canvas.words(by[0])))
    ax.tick_params(axis="y", length=0, pad=3)
    ax.set_ylim(len(groups) - 0.45, -0.55)
    ax.grid(axis="x")
    canvas.axis(
        ax.xaxis, "bytes", options.unit, "CPU memory" if computed.extra["on_host"] else None
    )
