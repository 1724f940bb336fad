"""Curves that runs logged as they went: restarts, and runs that logged at different places."""

from __future__ import annotations

import re

from figflow.errors import listing, setting
from figflow.lazy import np, pd
from figflow.tables.long import Rows
from figflow.tables.values import scalar

_PROGRESS = re.compile(r"(.*_)?(steps?|iters?|iterations?|epochs?|updates?|timesteps|episodes?)")
MOST_GRID = 2000  # points, unless one run has more


def _is_progress(rows: Rows) -> bool:
    return bool(_PROGRESS.fullmatch(rows.result.x.name))


def restarts(rows: Rows, estimate: str | None) -> None:
    """A run that resumes from a checkpoint logs some steps again. `last` abandons the old ones."""
    frame, x = rows.frame, rows.result.x.name
    runs = frame.groupby(["series", "run"], observed=True)["x"]
    back = runs.diff() < 0
    # Rows in no order, such as requests as they ended, go back all the time.
    if not back.any() or back.sum() > len(frame) / 4:
        return
    if estimate == "last" and _is_progress(rows):
        later = frame[::-1].groupby(["series", "run"], observed=True)["x"].cummin()[::-1]
        rows.drop(frame["x"] > later, f"abandoned when {x} went back")
        return
    again = back & frame.duplicated(["series", "run", "x"])
    resumed = back if _is_progress(rows) else again & (frame["x"] > runs.transform("first"))
    pooled = any(doubt.check == "pooled-rows" for doubt in rows.result.doubts)
    if estimate is None and resumed.any() and not pooled:
        row = resumed.idxmax()
        rows.result.doubt(
            "restarted-run",
            f"{x} goes backwards, from {runs.shift()[row]:g} to {frame['x'][row]:g}, so the curve "
            "may mix a restarted run with its abandoned steps",
            "Write `estimate: last` to keep what came after, or `estimate: mean` to keep both.",
        )


def _unaligned(own: pd.DataFrame) -> bool:
    """Whether most places, in the stretch that all runs cover, lack some of the runs."""
    ends = own.groupby("run")["x"].agg(["min", "max", "nunique"])
    inside = own[own["x"].between(ends["min"].max(), ends["max"].min())]
    counts = inside.groupby("x")["run"].nunique()
    return len(ends) > 1 and ends["nunique"].min() > 2 and (counts < len(ends)).mean() > 0.5


def _on_grid(own: pd.DataFrame) -> pd.DataFrame:
    curves = {run: rows.groupby("x")["y"].mean() for run, rows in own.groupby("run")}
    grid = np.unique(own["x"])
    most = max(MOST_GRID, *map(len, curves.values()))
    grid = grid[np.unique(np.linspace(0, len(grid) - 1, min(most, len(grid))).round().astype(int))]
    for curve in curves.values():  # a run that is one entry short of the others' ends has not left
        step, first, last = np.diff(curve.index).max(), curve.index[0], curve.index[-1]
        grid = grid[
            ~(((grid < first) | (grid > last)) & (grid > first - step) & (grid < last + step))
        ]
    return pd.concat(
        pd.DataFrame({"x": grid, "y": np.interp(grid, c.index, c, np.nan, np.nan), "run": run})
        for run, c in curves.items()
    ).dropna()


def common_grid(rows: Rows, run_columns: list[str]) -> None:
    """Interpolate runs that logged at different places, or their mean would be a saw-tooth."""
    if not (_is_progress(rows) or rows.result.x.base == "s" or set(run_columns) - {"file"}):
        return
    parts, moved = [], False
    for key, own in rows.frame.groupby("series", observed=True):
        known = own.dropna(subset="y")
        long = _is_progress(rows) or known.groupby("run")["x"].nunique().min() >= 8
        if long and _unaligned(known):
            own, moved = _on_grid(known).assign(series=key), True
        parts.append(own[["series", "x", "y", "run"]])
    if moved:
        whole = pd.concat(parts, ignore_index=True)
        rows.frame = whole.astype({"series": rows.frame["series"].dtype})
        rows.result.account.method.append("each run is interpolated onto a common grid of x")


def check_even(rows: Rows, points: pd.DataFrame, runs: pd.DataFrame) -> None:
    """A mean jumps where a run drops out. `runs` has each one's columns, by its number."""
    for key, own in points[points["_runs"] > 0].groupby("series", observed=True):
        most, short = own["_runs"].max(), own[own["_runs"] < own["_runs"].max()]
        if short.empty:
            continue
        x = rows.result.x
        first = x.order[int(short["x"].iloc[0])] if x.order else f"{short['x'].iloc[0]:g}"
        known = rows.frame[(rows.frame["series"] == key) & rows.frame["y"].notna()]
        sizes = known.groupby("run")["x"].nunique()
        whole = runs.loc[sizes.index[sizes == len(own)]]
        keep = {c: [*map(scalar, whole[c].unique())] for c in whole if runs[c].nunique() > 1}
        steps = [name for name in ("step", "epoch") if name in rows.table and name != x.name]
        along = "".join(f" Or average at each step, with `along: {name}`." for name in steps[:1])
        rows.result.doubt(
            "uneven-runs",
            f"{len(short):,} of the {len(own):,} points of '{key}' have only "
            f"{listing(sorted(set(short['_runs'])), 3)} of its {most} runs, from {x.name} {first}",
            f"Keep the whole runs with {setting('where', keep)}, or what all cover with `filter`."
            f"{along}"
            if len(whole)
            else f"Keep the part that all runs cover with `filter`.{along}",
        )
