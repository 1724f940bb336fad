"""A table of trials as points: which rows repeat one measurement, and whose baseline is whose."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from figflow.errors import FigflowError, listing
from figflow.lazy import np, pd
from figflow.tables.columns import Column
from figflow.tables.ledger import WHERE
from figflow.tables.result import Result
from figflow.tables.selection import Selection
from figflow.tables.values import scalar
from figflow.trials.grid import MAX_POINTS
from figflow.trials.vocabulary import MODEL_SETTINGS

BASELINE, OK = "baseline", "ok"
BUDGET = ("kind", "ratio", "budget_bytes")
_REPEATS = ("rep", "repeat", "repetition", "input", "seed", "run", "trial", "iteration", "step")
_OUTCOMES: tuple[str, ...] = ("status", "message", "recomputed_blocks", "throughput", "line")
_OUTCOMES += ("file", "timestamp", "peak_bytes", "time_s", "time_ms", "forward_ms", "backward_ms")
_OUTCOMES += ("optimizer_ms", "operators_ms", "recompute_ms", "overhead_ms")
_GOOD = ("", "ok", "success", "succeeded", "done", "completed", "finished", "pass", "passed")


@dataclass(eq=False)
class Point:
    """One combination of settings, with the rows that measured it."""

    settings: dict[str, Any]
    rows: pd.DataFrame
    status: str
    chosen: bool
    """Whether `where` keeps it. A baseline is looked for among all points."""
    baselines: Sequence[Point] = ()
    """Those that fit it best; more than one means that the table does not say."""

    @property
    def is_baseline(self) -> bool:
        return str(self.settings.get("kind")).strip().lower() == BASELINE

    def __str__(self) -> str:
        return " ".join(f"{k}={v}" for k, v in self.settings.items() if v is not None)

    def baseline(self, option: str) -> Point | None:
        if len(self.baselines) > 1:
            raise FigflowError(
                f"{option}: {self} has {len(self.baselines)} baselines that fit it equally "
                f"({'; '.join(map(str, self.baselines))}). Keep one of them in the dataset."
            )
        return self if self.is_baseline else next(iter(self.baselines), None)


def _groups(frame: pd.DataFrame, columns: Sequence[str]) -> Any:
    if not columns:
        return np.zeros(len(frame), int)
    return frame.groupby(list(columns), sort=False, dropna=False).ngroup().to_numpy()


def _is_measure(name: str) -> bool:
    return name.endswith(("_std", "_per_s")) or Column.named(name).unit is not None


def _settings(
    frame: pd.DataFrame, known: Sequence[str], named: Sequence[str], measures: Sequence[str]
) -> list[str]:
    """The columns that were set rather than measured.

    Text is a setting. A number of unknown meaning is one if it tells apart rows with the same
    repeat number or, where repeats are not numbered, if it divides a point's rows into blocks.
    """
    free = [c for c in frame if c not in (*_REPEATS, *_OUTCOMES, *measures)]
    free = [c for c in free if not c.endswith(("_low", "_high")) and c[0] != "_"]
    found = [c for c in free if c in known or not pd.api.types.is_numeric_dtype(frame[c])]
    found = [c for c in found if c in known or not _is_measure(c)]
    found += [c for c in free if pd.api.types.is_bool_dtype(frame[c])]
    found = list(dict.fromkeys([*found, *named]))
    counters = [c for c in _REPEATS if c in frame]
    numbered = bool(counters) or any(f"{c}_low" in frame for c in measures)
    unknown = [c for c in free if c not in found]
    # A measurement also tells rows apart, but it has more values than a setting.
    for column in sorted(unknown, key=lambda c: (_is_measure(c), frame[c].nunique())):
        before, after = (_groups(frame, [*found, *counters, *more]) for more in ([], [column]))
        if after.max() == before.max():
            continue
        measured = frame[column].notna().to_numpy()
        sizes = np.bincount(_groups(frame, [*found, column]))
        blocks = (sizes[_groups(frame, [*found, column])[measured]] > 1).all()
        if blocks or (numbered and not _is_measure(column)):
            found.append(column)
    return [c for c in frame if c in found]


def _status(rows: pd.DataFrame) -> tuple[str, int]:
    """The first failure among a point's rows, and how many failed."""
    if "status" not in rows:
        return OK, 0
    said = [str(scalar(value) or "").strip().lower() for value in rows["status"]]
    failed = [status for status in said if status not in _GOOD]
    return failed[0] if failed else OK, len(failed)


def _pair(points: list[Point]) -> None:
    """Give each point the baselines that share its settings, the budget apart.

    A setting that a baseline leaves empty fits any value. A ratio is a share of the peak of a run
    with no cap, so it takes that baseline; a fixed budget takes a capped one if there is one.
    """
    workload = [name for name in points[0].settings if name not in BUDGET]
    index: dict[tuple[str, ...], dict[tuple[Any, ...], list[Point]]] = {}
    for point in (point for point in points if point.is_baseline):
        given = tuple(name for name in workload if point.settings[name] is not None)
        values = tuple(point.settings[name] for name in given)
        index.setdefault(given, {}).setdefault(values, []).append(point)
    for point in (point for point in points if not point.is_baseline):
        relative = point.settings.get("ratio") is not None
        fits = [
            ((len(given), (base.settings.get("budget_bytes") is None) == relative), base)
            for given, bases in index.items()
            for base in bases.get(tuple(point.settings[name] for name in given), [])
        ]
        best = max((score for score, _ in fits), default=None)
        point.baselines = [base for score, base in fits if score == best]


def collect(
    data: Selection, table: str, named: Sequence[str], measures: Sequence[str], result: Result
) -> list[Point]:
    """Every point of the chosen runs, in the file's order. `named` columns count as settings."""
    data.table(table)  # refuses a `where` that chooses nothing
    frame = data.widened(data.where.only(_REPEATS)).table(table)
    declared = [name for run in data.runs for name in run.labels]
    settings = _settings(frame, [*BUDGET, *MODEL_SETTINGS, "device", *declared], named, measures)
    numbers = _groups(frame, settings)
    if f"{measures[0]}_low" in frame and numbers.max() + 1 < len(frame):
        # Rows that bring their own intervals are whole points, set apart by something unrecorded.
        entry = frame.groupby(numbers).cumcount() + 1
        alone = ~pd.Series(numbers).duplicated(keep=False) & (frame.get("kind") == BASELINE)
        frame, settings = frame.assign(entry=entry.mask(alone)), [*settings, "entry"]
        numbers = _groups(frame, settings)
    if numbers.max() >= MAX_POINTS:
        raise FigflowError(
            f"{data.runs[0].name} has {numbers.max() + 1:,} combinations of {listing(settings)}, "
            f"and the limit is {MAX_POINTS:,}. Use `kind: line` or `kind: bar` for such a table."
        )
    kept = data.where.mask(frame)
    result.account.drop(WHERE, int((~kept).sum()))
    counters = [name for name in _REPEATS if name in frame]
    points, doubled = [], []
    for _, rows in frame.groupby(numbers):
        chosen = kept[rows.index]
        rows = rows[chosen] if chosen.any() else rows
        values = {name: scalar(rows[name].iloc[0]) for name in settings}
        status, failures = _status(rows)
        points.append(point := Point(values, rows, status, bool(chosen.any())))
        if point.chosen and 0 < failures < len(rows):
            result.doubt(
                "failed-repeats",
                f"{failures} of the {len(rows)} rows of {point} failed, so it is marked {status}",
                "`where: {status: ok}` draws the others.",
            )
        if point.chosen and counters and rows.duplicated(counters).any():
            doubled.append(point)
    pooled = [
        name for name in counters if any(p.rows[name].nunique() > 1 for p in points if p.chosen)
    ]
    result.account.pooled = pooled
    if doubled:
        result.doubt(
            "pooled-rows",
            f"{len(doubled)} points, such as {doubled[0]}, were measured more than once with the "
            f"same {listing(counters)}; each pools all its rows",
            "Keep one measurement with `where` or `filter`.",
        )
    _pair(points)
    return points


def shown(points: list[Point], drawn: list[Point], result: Result) -> list[Point]:
    """`drawn`, less the baselines of other experiments than the ones that it holds."""
    if all(point.is_baseline for point in drawn):
        return drawn
    used = {base for point in drawn for base in point.baselines}
    others = {base for point in points for base in point.baselines} - used
    if left := [point for point in drawn if point in others]:
        result.account.drop(
            "baselines of points that are not shown", sum(len(p.rows) for p in left)
        )
    return [point for point in drawn if point not in others]
