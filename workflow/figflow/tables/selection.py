"""The part of a dataset that one panel shows: `where` picks runs and rows, `window` the time."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from figflow.errors import FigflowError, listing, suggest
from figflow.lazy import np, pd
from figflow.tables import events, totals
from figflow.tables.headers import find_column
from figflow.tables.rows import in_order, matching
from figflow.tables.run import Run
from figflow.tables.values import same

if TYPE_CHECKING:
    from figflow.spec.figures import Window

_PLAIN_TABLES = ("rows", "trials", "jobs", "layers", "ranks", "memory")


class NoData(FigflowError):
    """`where` and the window are valid, and leave nothing."""


class Selection:
    """What a kind's `compute` gets."""

    def __init__(
        self,
        runs: list[Run],
        where: dict[str, list[Any]] | None = None,
        window: Window | None = None,
        zero: str = "run",
    ) -> None:
        self.where, self._window, self._zero = where or {}, window, zero
        labelled = [name for name in self.where if any(name in run.labels for run in runs)]
        self.runs = [
            run for run in runs if all(self.keeps(name, run.labels.get(name)) for name in labelled)
        ]
        self._checked: set[str] = set()
        self._distinct: dict[tuple[str, str], list[Any]] = {}

    def narrowed(self, column: str, *values: Any) -> Selection:
        """A part of this selection, such as one facet, with `where` taken as checked."""
        narrow = Selection(self.runs, self.where | {column: list(values)}, self._window, self._zero)
        narrow._checked = {*self._checked, column}
        return narrow

    def keeps(self, column: str, value: Any) -> bool:
        return column not in self.where or any(same(value, v) for v in self.where[column])

    def has(self, table: str) -> bool:
        return all(table in run.tables for run in self.runs)

    def main_table(self) -> str:
        """The table that a kind for plain tables reads."""
        return next((name for name in _PLAIN_TABLES if self.has(name)), "rows")

    def table_with(self, columns: Sequence[str]) -> str:
        """The main table, unless only another has these columns.

        A job's columns are also on each of its events, where they would count many times.
        """
        for name in (self.main_table(), "jobs", *self.runs[0].tables):
            known = self.columns(name) if self.has(name) else []
            if all(find_column(column, known) for column in columns):
                return name
        return self.main_table()

    def one_run(self) -> Run:
        if len(self.runs) > 1:
            column = self.run_columns()[0]
            raise FigflowError(
                f"this panel shows one run, but `data` has {len(self.runs)}. Choose one with "
                f"`where: {{{column}: {self.runs[0].labels[column]}}}`, or show each with "
                f"`facet: {column}`."
            )
        return self.runs[0]

    def run_columns(self) -> list[str]:
        """The path's columns that tell the chosen runs apart."""
        names = dict.fromkeys(name for run in self.runs for name in run.labels)
        return [name for name in names if len({run.labels.get(name) for run in self.runs}) > 1]

    def columns(self, table: str) -> list[str]:
        return list(dict.fromkeys(name for run in self.runs for name in run.columns(table)))

    def require(self, table: str, **options: str | Sequence[str] | None) -> None:
        """Check that the columns which these options name exist, as in `require("jobs", x=x)`."""
        for run in self.runs:
            if table not in run.tables:
                raise run.absent(table)
        known = self.columns(table)
        for option, names in options.items():
            for name in [names] if isinstance(names, str) else names or []:
                if name not in known:
                    raise FigflowError(
                        f"{option}: {self.runs[0].name} has no column '{name}'. "
                        f"{suggest(name, known)}"
                    )

    def column(self, table: str, name: str, option: str) -> str:
        """A column's full name: `jct` finds `jct_s`, and letter case does not matter."""
        found = find_column(name, self.columns(table)) or name
        self.require(table, **{option: found})
        return found

    def order(self, column: str, values: Any) -> list[Any]:
        """Distinct values as `where` lists them, or else in natural order."""
        return in_order(values, self.where.get(column, ()))

    def values(self, column: str, table: str) -> list[Any]:
        """The values of a column among the chosen rows."""
        if all(column in run.labels for run in self.runs):
            self.check(table)
            return self.order(column, [run.labels[column] for run in self.runs])
        self.require(table, facet=column)
        if table == "memory":
            key = column, repr(self.where)
            if key not in self._distinct:
                self._distinct[key] = events.distinct(self, column)
            return self.order(column, self._distinct[key])
        return self.order(column, self.table(table)[column])

    def check(self, table: str) -> None:
        """Refuse a `where` that names a column or a value which is nowhere in the data."""
        self.require(table)
        for name, wanted in self.where.items():
            if name in self._checked or any(name in run.labels for run in self.runs):
                continue
            self._checked.add(name)
            everywhere = [c for run in self.runs for t in run.tables for c in run.own_columns(t)]
            if name not in everywhere:
                raise FigflowError(
                    f"where: {self.runs[0].name} has no column '{name}'. "
                    + suggest(name, dict.fromkeys([*self.columns(table), *everywhere]))
                )
            held = [value for run in self.runs for value in _held(run, name)]
            for value in wanted:
                if not any(same(value, each) for each in held):
                    hint = (
                        self.runs[0].describe() if name == "job" else suggest(value, in_order(held))
                    )
                    raise FigflowError(f"where: there is no {name} '{value}'. {hint}")

    def rows(self, run: Run, table: str) -> pd.DataFrame:
        """One run's chosen rows, with its jobs' and its path's columns. No window is cut."""
        self.check(table)
        frame = run.table(table)
        if "job" in frame and table != "jobs" and len(run.jobs):
            jobs = run.jobs.drop_duplicates("job").set_index("job")
            extra = [name for name in run.job_columns if name not in frame]
            frame = frame.assign(**{name: frame["job"].map(jobs[name]) for name in extra})
        frame = frame.assign(**run.labels)
        for name, wanted in self.where.items():
            if name in frame:
                frame = frame[matching(frame[name], wanted)]
            elif name in self.columns(table) and not self.keeps(name, None):
                frame = frame.iloc[:0]  # other runs have the column, so here it is empty
        return frame.reset_index(drop=True)

    def table(self, name: str) -> pd.DataFrame:
        """The chosen rows of every run, cut to the window. Spans are clipped to it."""
        self.filters(name)
        frames = [self._cut(run, self.rows(run, name)) for run in self.runs]
        whole = pd.concat([f for f in frames if len(f)] or frames[:1], ignore_index=True)
        if whole.empty:
            raise self.nothing(name)
        return whole

    def filters(self, table: str) -> None:
        """Refuse a `where` that this table cannot honour, rather than show more than was asked."""
        self.check(table)
        self.require(table, where=list(self.where))

    def nothing(self, table: str) -> NoData:
        asked = [f"`where` {self.where}"] if self.where else []
        if self._window:
            asked.append("the window {:g} to {:g} s".format(*self.window(self.runs[0], clip=False)))
        chosen = f" in {' and '.join(asked)}" if asked else ""
        return NoData(f"there is no `{table}` data{chosen}. {self.runs[0].describe()}")

    def _cut(self, run: Run, frame: pd.DataFrame) -> pd.DataFrame:
        if self._window is None:
            return frame
        (start, end), zero = self.window(run), self.zero(run)
        if "start_s" in frame and "end_s" in frame:
            inside = frame["start_s"].between(start, end) & frame["end_s"].between(start, end)
            frame = frame[inside | ((frame["end_s"] > start) & (frame["start_s"] < end))]
            frame = frame.assign(**{c: frame[c].clip(start, end) for c in ("start_s", "end_s")})
        elif "time_s" in frame:
            frame = frame[frame["time_s"].between(start, end)]
        elif "queued_s" in frame:  # jobs that were in the system at any time in the window
            frame = frame[~(frame["queued_s"] > end) & ~(frame["finished_s"] < start)]
        else:
            raise FigflowError(
                f"window: {run.name} has no clock. Say which column is the `time` with "
                "`columns: {time: ...}` on the dataset, or set `axes: {xlim: [...]}`."
            )
        moved = ("time_s", "start_s", "end_s", "queued_s", "started_s", "admitted_s", "finished_s")
        return frame.assign(**{name: frame[name] - zero for name in moved if name in frame})

    def zero(self, run: Run) -> float:
        """The run time at which the panel's time axis reads 0."""
        return self.window(run)[0] if self._window and self._zero == "window" else 0.0

    def shown(self) -> tuple[float, float]:
        """The limits of the time axis."""
        spans = [[t - self.zero(run) for t in self.window(run)] for run in self.runs]
        return min(start for start, _ in spans), max(end for _, end in spans)

    def time_facts(self) -> dict[str, Any]:
        """What `Canvas.time_axis` needs in `Computed.extra`."""
        return {"span_s": list(self.shown()), "time_unit": self.runs[0].facts.get("time_unit")}

    def window(self, run: Run, *, clip: bool = True) -> tuple[float, float]:
        """Its start and end in the run's time, never beyond what was recorded."""
        first, last = run.index["extent_s"] or (-np.inf, np.inf)
        window = self._window
        if window is None:
            return first, last
        if window.seconds:
            start, end = window.seconds
        elif window.jobs:
            start, end = self._around_jobs(run, window.jobs)
        else:
            assert window.iterations
            start, end = self._around_iterations(run, *window.iterations)
        start = first if start is None else start - window.pad
        end = last if end is None else end + window.pad
        if start >= last or end <= first:
            raise FigflowError(f"window: {start:g} to {end:g} s holds no data. {run.describe()}")
        return (max(start, first), min(end, last)) if clip else (start, end)

    def _around_jobs(self, run: Run, wanted: list[Any]) -> tuple[float | None, float | None]:
        for job in wanted:
            if not matching(run.jobs["job"], [job]).any():
                raise FigflowError(f"window: there is no job '{job}'. {run.describe()}")
        jobs = run.jobs[matching(run.jobs["job"], wanted)]
        start = jobs[[c for c in ("queued_s", "started_s", "admitted_s") if c in jobs]].min(
            axis=None
        )
        end = jobs["finished_s"].max(skipna=False)
        return None if pd.isna(start) else float(start), None if pd.isna(end) else float(end)

    def _around_iterations(self, run: Run, first: int, last: int) -> tuple[float, float]:
        if "iterations" not in run.tables:
            raise FigflowError(
                f"window: {run.name} marks no iterations; give the window in seconds"
            )
        steps = self.rows(run, "iterations")
        if (
            "job" in steps
            and steps["job"].nunique() > 1
            and not set(self.where) & set(run.job_columns)
        ):
            raise FigflowError(
                f"window: say whose iterations these are, with `where: {{job: N}}`. "
                f"{run.describe()}"
            )
        if not {first, last} <= set(steps["iteration"]):
            held = in_order(steps["iteration"])
            known = f"{held[0]} to {held[-1]}" if held else listing(held)
            raise FigflowError(f"window: asks for iterations {first} to {last}; there are {known}")
        steps = steps[steps["iteration"].between(first, last)]
        return float(steps["start_s"].min()), float(steps["end_s"].max())


def _held(run: Run, column: str) -> list[Any]:
    if column in run.job_columns:
        return list(run.jobs[column].dropna().unique())
    return [value for table in run.tables for value in totals.stored_values(run, table, column)]
