"""Ranks on one time axis: when each is busy, and how much memory it holds."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from figflow.errors import FigflowError
from figflow.lazy import np
from figflow.memory import chunks, devices
from figflow.memory.levels import Curve, levels
from figflow.tables.events import Events
from figflow.tables.run import Run
from figflow.tables.selection import Selection

if TYPE_CHECKING:
    import pandas as pd

ACTIVITIES = ("compute", "communication")


@dataclass
class Memory:
    rank: Any
    device: str
    curve: Curve


def time_suffix(run: Run) -> str:
    """What ends the name of a time: `s`, or `steps` for a schedule."""
    return str(run.facts.get("time_unit", "s"))


def together(runs: list[Run]) -> list[Run]:
    """Copies of the runs that all count from the earliest one's time zero."""
    if len({time_suffix(run) for run in runs}) > 1:
        raise FigflowError("data: some of its files count in seconds, and some in steps")
    for run in runs:
        if run.index["origin_ns"] is None or "ranks" not in run.tables:
            raise run.absent("ranks")
    first, moved = min(run.index["origin_ns"] for run in runs), []
    for run in runs:
        lead = run.index["origin_ns"] - first
        parts = [
            part | {"zero_ns": part["zero_ns"] - lead} if "zero_ns" in part else part
            for part in run.index["parts"]
        ]
        extent = [time + lead / 1e9 for time in run.index["extent_s"]]
        index = {"parts": parts, "origin_ns": first, "extent_s": extent, "recorded_s": extent}
        moved.append(Run(run.index | index, run.labels))
    whole = [time for run in moved for time in run.index["extent_s"]]
    for run in moved:
        run.extend(whole)
    return moved


def union(spans: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """The starts and ends of the stretches that any span covers. Streams overlap."""
    spans = spans[spans["end_s"] > spans["start_s"]]
    return chunks.union(spans["start_s"].to_numpy(), spans["end_s"].to_numpy())


def covered(start: np.ndarray, end: np.ndarray, edges: Any) -> np.ndarray:
    """How much of the time between each two edges lies in these disjoint, ordered stretches."""
    if not len(start):
        return np.zeros(len(edges) - 1)
    total = np.cumsum(end - start)
    times, totals = np.column_stack([start, end]), np.column_stack([np.r_[0, total[:-1]], total])
    return np.diff(np.interp(edges, times.ravel(), totals.ravel()))


def shares(spans: pd.DataFrame, period: tuple[float, float]) -> dict[str, float]:
    """Of one rank. Compute and communication can overlap; idle is the time with neither."""

    def share(rows: pd.DataFrame) -> float:
        length = period[1] - period[0]
        return float(min(covered(*union(rows), period)[0] / length, 1)) if length > 0 else 0.0

    each = {f"{name}_share": share(spans[spans["activity"] == name]) for name in ACTIVITIES}
    return {"idle_share": 1 - share(spans)} | each


def memory(run: Run, window: tuple[float, float], where: dict[str, list[Any]]) -> list[Memory]:
    """A curve for each rank and GPU; for its CPU if it has no GPU, or `where` asks for it."""
    first, last = run.index.get("recorded_s", run.index["extent_s"])
    window = max(window[0], first), min(window[1], last)
    if "memory" not in run.tables or window[0] > window[1]:
        return []
    data = Selection([run])
    for name in set(where) & {"rank", "device"}:
        data = data.narrowed(name, *where[name])
    data, by = devices.apart(data, [])
    by = list(dict.fromkeys(["rank", "device", *by]))
    curves = levels(Events(data, run, "memory", by, window))
    return [Memory(key[0], key[1], curve) for key, curve in curves.items() if key[0] is not None]


def peak(curves: list[Memory]) -> Memory:
    """The highest curve; of equal ones, the first to get there."""
    return min(curves, key=lambda each: (-each.curve.peak, each.curve.peak_s, str(each.rank)))


def report(
    ranks: dict[Any, pd.DataFrame],
    period: tuple[float, float],
    curves: list[Memory],
    suffix: str,
    zero: float = 0.0,
) -> tuple[dict[str, Any], dict[Any, dict[str, Any]]]:
    """The numbers of all the ranks together, and of each."""

    def highest(among: list[Memory]) -> dict[str, Any]:
        if not among:
            return {}
        top = peak(among)
        name = "peak_cpu_bytes" if devices.is_host(top.device) else "peak_bytes"
        return {name: top.curve.peak, f"peak_time_{suffix}": round(top.curve.peak_s - zero, 9)}

    each = {
        rank: shares(spans, period) | highest([c for c in curves if c.rank == rank])
        for rank, spans in ranks.items()
    }
    whole: dict[str, Any] = {f"makespan_{suffix}": round(period[1] - period[0], 9)}
    for name in ("idle", *ACTIVITIES):
        whole[f"{name}_share"] = float(np.mean([own[f"{name}_share"] for own in each.values()]))
    return whole | highest(curves) | ({"peak_rank": peak(curves).rank} if curves else {}), each


def summary(run: Run) -> dict[str, Any]:
    """Makespan, mean shares and the peak, and under `ranks` each rank's own, as JSON values."""
    spans = run.table("ranks")
    period = float(spans["start_s"].min()), float(spans["end_s"].max())
    ranks = {int(rank): rows for rank, rows in spans.groupby("rank")}
    whole, each = report(ranks, period, memory(run, (-np.inf, np.inf), {}), time_suffix(run))
    return whole | {"ranks": [{"rank": rank} | own for rank, own in each.items()]}
