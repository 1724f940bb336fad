"""What each rank of a modelled schedule holds at one moment."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import Field

from figflow.errors import FigflowError
from figflow.kinds import Computed, _blocks
from figflow.lazy import np, pd
from figflow.memory import ranks
from figflow.spec.figures import Panel
from figflow.tables.values import WHOLE

if TYPE_CHECKING:
    from figflow.kinds._canvas import Canvas
    from figflow.tables.selection import Selection

MAX_CELLS = 1024  # ranks times layers
_ITEMS = {
    "weights": "Weights",
    "gradients": "Gradients",
    "optimizer": "Optimizer",
    "activations": "Activations",
}
_BOX = (0.08, 0.46)  # its top and bottom within a row; the microbatches go under it


class Options(Panel):
    """A box for each rank, layer and item of a schedule, filled where the rank holds it.
    CSV: `series, rank, layer, shard, shards, batches, bytes, time_steps`."""

    at: Literal["peak"] | Annotated[float, Field(ge=0)] = "peak"
    """The moment, in steps. `peak` is when the fullest rank first holds the most."""


def table(data: Selection, options: Options) -> str:
    return "shards"


def _moment(data: Selection, options: Options) -> float:
    run = data.one_run()
    start, end = data.window(run)
    if options.at == "peak":
        curves = ranks.memory(run, (start, end), data.where)
        return ranks.peak(curves).curve.peak_s if curves else start
    if not start <= options.at <= end:
        raise FigflowError(f"at: {options.at:g} should be from {start:g} to {end:g} steps")
    return options.at


def compute(data: Selection, options: Options) -> Computed:
    run = data.one_run()
    if "shards" not in run.tables:
        raise FigflowError(f"{run.name} does not say what its ranks hold. Only a `schedule` does.")
    data.filters("shards")
    rows, at = data.rows(run, "shards"), _moment(data, options)
    if rows.empty:
        raise data.nothing("shards")
    order = data.order("rank", rows["rank"])
    layers = sorted(n for n in range(run.facts["schedule"]["layers"]) if data.keeps("layer", n))
    if len(order) * len(layers) > MAX_CELLS:
        raise FigflowError(
            f"{len(order)} ranks times {len(layers)} layers is over the limit of {MAX_CELLS:,} "
            "boxes. Choose some with `where: {rank: [...], layer: [...]}`."
        )
    items = [item for item in _ITEMS if data.keeps("item", item)]
    rows = rows[(rows["start_s"] <= at) & ~(rows["end_s"] <= at)]  # what is kept has no end
    held = []
    for (item, rank, layer), own in rows.groupby(["item", "rank", "layer"]):
        batches = sorted(int(n) for each in own["batches"] for n in each.split(",") if n)
        part = own.iloc[0]
        shard = part["shard"], part["shards"]
        held.append(
            (item, rank, layer, *shard, ",".join(map(str, batches)), own["size_bytes"].sum())
        )
    columns = ["series", "rank", "layer", "shard", "shards", "batches", "bytes"]
    frame = pd.DataFrame(sorted(held, key=lambda row: items.index(row[0])), columns=columns)
    result = Computed(frame.assign(time_steps=at), _blocks.layer_series(layers))
    for key, own in [*((str(r), frame[frame["rank"] == r]) for r in order), (WHOLE, frame)]:
        sizes = {f"{item}_bytes": int(own["bytes"][own["series"] == item].sum()) for item in items}
        result.stats[key] = sizes | {"total_bytes": sum(sizes.values()), "time_steps": at}
    result.extra = {"ranks": order, "layers": layers, "items": items, "at": at}
    result.extra["microbatches"] = run.facts["schedule"]["microbatches"]
    return result


def _parts(row: Any, microbatches: int) -> list[tuple[float, float]]:
    """The stretches of its box that a row fills. Activations are cut by microbatch."""
    if row.series != "activations":
        return [(row.shard / row.shards, (row.shard + 1) / row.shards)]
    batches = np.array(row.batches.split(","), int)
    runs = np.split(batches, np.flatnonzero(np.diff(batches) > 1) + 1)
    return [(run[0] / microbatches, (run[-1] + 1) / microbatches) for run in runs]


def draw(canvas: Canvas, computed: Computed, options: Options) -> None:
    from matplotlib.patches import Patch

    ax, (order, layers, items) = (
        canvas.ax,
        (computed.extra[k] for k in ("ranks", "layers", "items")),
    )
    colors, size = _blocks.layer_colors(canvas, layers), _blocks.small_font()
    pitch, half = len(layers) * 1.1, 0.42
    centre = {(i, n): a * pitch + b for a, i in enumerate(items) for b, n in enumerate(layers)}
    x, y = (grid.ravel() for grid in np.meshgrid([*centre.values()], range(len(order))))
    whole = _blocks.rectangles(x - half, x + half, y + _BOX[0], y + _BOX[1])
    ax.add_collection(whole).set(facecolor="0.9", linewidth=0)
    fills, faces = [], []
    for row in computed.frame.itertuples():
        left, top = centre[row.series, row.layer] - half, order.index(row.rank)
        for first, last in _parts(row, computed.extra["microbatches"]):
            fills.append((left + 2 * half * first, left + 2 * half * last, *np.add(top, _BOX)))
            faces.append(colors[row.layer])
        if row.batches:
            under = left + half - 0.5, left + half + 0.5, top + _BOX[1], top + 0.92
            _blocks.label_if_room(ax, under, _blocks.batch_label(row.batches))
    if fills:
        ax.add_collection(_blocks.rectangles(*np.array(fills).T, facecolors=faces, linewidths=0))

    canvas.legend(Patch(facecolor="0.3", linewidth=0), "Held", last=True)
    canvas.legend(Patch(facecolor="0.9", linewidth=0), "Not held", last=True)
    if (computed.frame["batches"] != "").any():
        canvas.legend(Patch(visible=False), "Under a box: its microbatches", last=True)

    ax.set(xlim=(-0.6, max(centre.values()) + 0.6), ylim=(len(order), 0))
    across = (canvas.width_in - 0.4) * 72 / (pitch * len(items))  # points for each box
    stride = next(2**n for n in range(99) if 2**n * across >= size * 0.4 * len(f"{layers[-1]}00"))
    ticks = [(item, layer) for item in items for layer in layers[: -(stride // 2) or None : stride]]
    ax.set_xticks([centre[tick] for tick in ticks], [str(layer) for _, layer in ticks])
    down = max(canvas.height_in - 0.6, 0.1) * 72 / len(order)
    rows = range(0, len(order), next(2**n for n in range(99) if 2**n * down >= size * 1.1))
    ax.set_yticks([n + sum(_BOX) / 2 for n in rows], [canvas.name("rank", order[n]) for n in rows])
    ax.set(xlabel=f"Layer, at step {computed.extra['at']:g}", ylabel="Rank")
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    heads = ax.secondary_xaxis("top")
    middles = [centre[item, layers[0]] + (len(layers) - 1) / 2 for item in items]
    heads.set_xticks(middles, [_ITEMS[item] for item in items])
    heads.tick_params(length=0, pad=1)
    heads.spines[:].set_visible(False)
