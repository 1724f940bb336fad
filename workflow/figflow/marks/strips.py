"""Draw a memory map as strips of address space, read like lines of text."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib import rcParams
from matplotlib.collections import PolyCollection
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

import figstyle
from figflow.memory.chunks import largest_gap, segments, union

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_OTHER: dict[str, Any] = {
    "facecolor": "0.86",
    "linewidth": 0,
    "hatch": "xxxxx",
    "hatchcolor": "0.45",
}
_FREE: dict[str, Any] = {"facecolor": "white", "edgecolor": "black", "linewidth": 0.5}
_GAP: dict[str, Any] = {"color": "#b2182b", "linewidth": 0.8, "marker": "|", "markersize": 4}
_DPI = 600
_MOST_LINES = 3
_TOP, _BOTTOM = 0.05, 0.62  # of a strip, in its row; its labels stand under it


class Strips:
    """Where addresses go on the page. Those that no chunk covers take no room."""

    def __init__(self, maps: Iterable[pd.DataFrame], rows: int, width_in: float) -> None:
        self._ranges: dict[str, tuple[np.ndarray, np.ndarray]] = {}
        for chunks in maps:
            for device, own in chunks.groupby("device", sort=False):
                start = own["address"].to_numpy(np.int64)
                starts, ends = self._ranges.get(device, (start[:0], start[:0]))
                ends = np.append(ends, start + own["size_bytes"].to_numpy(np.int64))
                self._ranges[device] = union(np.append(starts, start), ends)
        sizes = np.array([max((b - a).sum(), 1) for a, b in self._ranges.values()])
        shares = np.maximum(sizes * rows // max(sizes.sum(), 1), 1)
        least = (sizes / shares).max(initial=1)
        step = 2 ** max(np.floor(np.log2(least)) - 3, 0)  # so that rows start at round offsets
        self.length = float(np.ceil(least / step) * step)
        """The bytes in a row."""
        counts = np.ceil(sizes / self.length - 1e-9).astype(int)
        self._first = dict(zip(self._ranges, np.cumsum(counts) - counts, strict=True))
        self.rows, self._width_in = int(counts.sum()), width_in

    def place(self, device: str, address: Any) -> Any:
        """In rows from the first: 1.5 is the middle of the second."""
        starts, ends = self._ranges[device]
        before = np.cumsum(ends - starts) - (ends - starts)
        within = np.searchsorted(starts, address, "right") - 1
        return self._first[device] + (before[within] + address - starts[within]) / self.length

    def _pieces(self, start: float, end: float) -> Iterator[tuple[int, float, float]]:
        """The row and the two x values of each part of a stretch that wraps."""
        for row in range(int(start + 1e-9), int(np.ceil(end - 1e-9))):
            yield row, max(start - row, 0) * self.length, min(end - row, 1) * self.length

    def _boxes(self, stretches: Iterable[tuple[float, float]]) -> list[Any]:
        return [
            [(a, row + _TOP), (b, row + _TOP), (b, row + _BOTTOM), (a, row + _BOTTOM)]
            for stretch in stretches
            for row, a, b in self._pieces(*stretch)
        ]

    def frame(self, ax: Axes, name: Callable[[str], str]) -> None:
        ax.set(xlim=(0, self.length), ylim=(max(self.rows, 1), 0))
        ax.spines["left"].set_visible(False)
        ax.tick_params(axis="y", length=0)
        labels = []
        for row in range(self.rows):
            device, first = [item for item in self._first.items() if item[1] <= row][-1]
            offset = figstyle.format_bytes(round((row - first) * self.length), "binary")
            labels.append(name(device) if row == first else f"+{offset}")
        ax.set_yticks(np.arange(self.rows) + (_TOP + _BOTTOM) / 2, labels)

    def draw(
        self, ax: Axes, chunks: pd.DataFrame, styles: dict[str, dict[str, Any]], bounded: bool
    ) -> list[tuple[Any, str]]:
        """Fill each chunk as `styles` says of its `series`. Returns the legend's other entries."""
        if chunks.empty:
            return []
        start = np.zeros(len(chunks))
        for device, own in chunks.groupby("device", sort=False).indices.items():
            start[own] = self.place(device, chunks["address"].to_numpy(np.int64)[own])
        chunks = chunks.assign(start=start, end=start + chunks["size_bytes"] / self.length)
        chunks = chunks.assign(segment=segments(chunks)).sort_values("start", kind="stable")
        entries = self._fill(ax, chunks[chunks["used"]], styles)
        self._outline(ax, chunks)
        self._name_regions(ax, chunks)
        entries.append((Patch(**_FREE), "Free" if bounded else "Free (used earlier)"))
        for device, own in chunks.groupby("device", sort=False):
            if gap := largest_gap(own):
                first = float(self.place(device, gap[0]))
                self._mark_gap(ax, first, first + gap[1] / self.length)
        if not chunks["used"].all():
            entries.append((Line2D([], [], color=_GAP["color"], lw=0.8), "Largest free gap"))
        return entries

    def _mark_gap(self, ax: Axes, start: float, end: float) -> None:
        pieces = list(self._pieces(start, end))
        for n, (row, a, b) in enumerate(pieces):
            ends = [0] * (n == 0) + [1] * (n == len(pieces) - 1)
            y = [row + (_TOP + _BOTTOM) / 2] * 2
            ax.plot([a, b], y, "-", markevery=ends, clip_on=False, zorder=4, **_GAP)

    def _fill(
        self, ax: Axes, used: pd.DataFrame, styles: dict[str, dict[str, Any]]
    ) -> list[tuple[Any, str]]:
        """Each printed dot takes the chunk under its middle, so the file's size has a bound."""
        if used.empty:
            return []
        dots = round(self._width_in * _DPI)
        middles = (np.arange(self.rows * dots) + 0.5) / dots
        under = np.searchsorted(used["start"], middles, "right") - 1
        codes = pd.Index(list(styles)).get_indexer(used["series"])
        codes = np.where(codes < 0, len(styles), codes)
        reach = used["end"].cummax().to_numpy()
        paint = np.where((under >= 0) & (middles < reach[under]), codes[under], -1)
        edges = np.flatnonzero(np.diff(paint, prepend=-2, append=-2))
        for code, (label, style) in enumerate([*styles.items(), ("other", _OTHER)]):
            runs = np.flatnonzero(paint[edges[:-1]] == code)
            boxes = self._boxes(zip(edges[runs] / dots, edges[runs + 1] / dots, strict=True))
            if boxes:
                ax.add_collection(PolyCollection(boxes, gid=label, snap=False, **style), False)
        return [(Patch(**_OTHER), "Other")] if (codes == len(styles)).any() else []

    def _outline(self, ax: Axes, chunks: pd.DataFrame) -> None:
        """A box for each segment. Those too narrow to tell apart share one."""
        spans = chunks.groupby("segment", sort=False).agg({"start": "min", "end": "max"})
        narrow, stretches = 1.5 / 72 / self._width_in, [[-1.0, -1.0, False]]
        for start, end in spans.itertuples(index=False):
            small = end - start < narrow
            if small and stretches[-1][2] and start - stretches[-1][1] < narrow:
                stretches[-1][1] = end
            else:
                stretches.append([start, end, small])
        boxes = self._boxes((start, end) for start, end, _ in stretches[1:])
        style: dict[str, Any] = _FREE | {"facecolor": "none", "clip_on": False, "zorder": 3}
        ax.add_collection(PolyCollection(boxes, **style), False)

    def _name_regions(self, ax: Axes, chunks: pd.DataFrame) -> None:
        """A bracket under each run of one pool or bin, with its name where that fits."""
        regions = chunks["region"].where(chunks["region"] != chunks["device"]).fillna("")
        names = regions.map({region: _region_name(region) for region in regions.unique()})
        if names.nunique() < 2:
            return
        runs = ((names != names.shift()) | (chunks["device"] != chunks["device"].shift())).cumsum()
        spans = chunks.assign(name=names).groupby(runs.to_numpy())
        spans = spans.agg({"name": "first", "start": "min", "end": "max"})
        size, point = rcParams["xtick.labelsize"], 1 / 72 / self._width_in
        size = size if isinstance(size, int | float) else 7
        for name, start, end in spans[spans["end"] - spans["start"] > 3 * point].to_numpy():
            for row, a, b in self._pieces(start, end) if name else ():
                inset, y = 0.6 * point * self.length, row + _BOTTOM + 0.17
                x, ys = [a + inset, a + inset, b - inset, b - inset], [y - 0.09, y, y, y - 0.09]
                ax.plot(x, ys, "-", color="0.35", linewidth=0.5, marker="")
                if (b - a) / self.length > (0.55 * size * len(name) + 6) * point:
                    box = {"facecolor": "white", "linewidth": 0, "boxstyle": "square,pad=0.05"}
                    text = ax.text((a + b) / 2, y, figstyle.literal(f" {name} "), bbox=box)
                    text.set(ha="center", va="center", fontsize=size, in_layout=False, zorder=2.5)


def caption(
    ax: Axes, totals: dict[str, dict[str, int]], time_s: float | None, time_unit: str | None
) -> None:
    """The numbers of the fullest devices. They stay out of the legend, which maps can share."""
    lines, fullest = [], sorted(totals, key=lambda device: -totals[device]["used"])[:_MOST_LINES]
    for device in (device for device in totals if device in fullest):
        size = {name: figstyle.format_bytes(n, "binary") for name, n in totals[device].items()}
        more = " (and {unplaced} at unknown addresses)" if totals[device]["unplaced"] else ""
        line = ("{used} used" + more + ", {free} free, largest gap {largest_gap}").format(**size)
        about = [device] if len(totals) > 1 else []
        if time_s is not None:
            when = f"{time_s:.0f} {time_unit}" if time_unit else f"{time_s:.3f} s"
            about.append(f"at {when}" if about else f"At {when}")
        lines.append(figstyle.literal(f"{' '.join(about)}: {line}" if about else line))
    ax.annotate(
        "\n".join(lines),
        (0, 1),
        (0, 1),
        xycoords="axes fraction",
        textcoords="offset points",
        va="bottom",
        fontsize=rcParams["legend.fontsize"],
    )


def _region_name(region: str) -> str:
    if bin_size := re.fullmatch(r"bin (\d+)", region):
        return f"{figstyle.format_bytes(int(bin_size[1]))} bin"
    return re.sub(r"^segment .*| 0x[0-9a-f]+$", "", region)
