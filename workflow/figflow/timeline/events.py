"""Allocation events of any number, read a block at a time and in order of time."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from figflow.lazy import np, pa, pc, pd, pq
from figflow.timeline.rows import plain
from figflow.timeline.run import seconds

if TYPE_CHECKING:
    from pathlib import Path

    from figflow.timeline.run import Run
    from figflow.timeline.selection import Selection

Key = tuple[Any, ...]

_SUMMED_BY = ("device", "job", "rank")
_FEW_BLOCKS = 4


def store_sums(part: dict[str, Any], path: Path) -> None:
    """Keep each block's totals, so that a late window need not read the events before it."""
    names = [name for name in _SUMMED_BY if name in part["columns"]]
    file = pq.ParquetFile(part["path"], read_dictionary=names)
    if file.num_row_groups <= _FEW_BLOCKS:
        return
    tables = []
    for group in range(file.num_row_groups):
        rows = file.read_row_group(group, [*names, "change_bytes"]).unify_dictionaries()
        sums = rows.group_by(names, use_threads=False).aggregate([("change_bytes", "sum")])
        columns = {name: sums[name] for name in names} | {"change_bytes": sums["change_bytes_sum"]}
        tables.append(pa.table(columns | {"group": np.full(len(sums), group)}))
    pq.write_table(pa.concat_tables(tables), path)
    part["sums"] = {"path": str(path), "by": names}


def _sums(part: dict[str, Any], names: list[str]) -> pq.ParquetFile | None:
    covered = "sums" in part and set(names) <= set(part["sums"]["by"])
    return pq.ParquetFile(part["sums"]["path"], read_dictionary=names) if covered else None


def stored_values(run: Run, table: str, column: str) -> list[Any]:
    """The distinct values of one stored column, without loading the table."""
    values: dict[Any, None] = {}
    for part in run.parts(table):
        if column == "source" and part["of"]:
            values[part["of"]] = None
        elif column in part["columns"]:
            file = _sums(part, [column]) or pq.ParquetFile(part["path"], read_dictionary=[column])
            for group in range(file.num_row_groups):
                values |= dict.fromkeys(
                    pc.unique(file.read_row_group(group, [column])[0]).to_pylist()
                )
    return [value for value in values if value is not None]


def distinct(selection: Selection, column: str, table: str = "memory") -> list[Any]:
    """The values of a column among the rows that `where` keeps."""
    found = []
    for run in selection.runs:
        stored = [v for v in stored_values(run, table, column) if selection.keeps(column, v)]
        if column in run.own_columns(table) and (
            len(stored) < 2 or set(selection.where) <= {column, *run.labels}
        ):
            found += stored
        else:
            events = Events(selection, run, table, [column], (np.inf, np.inf))
            list(events.blocks())
            found += [key[0] for key in events.keys]
    return found


def _codes(column: pa.ChunkedArray) -> tuple[np.ndarray, list[Any]]:
    array = column.unify_dictionaries().combine_chunks()
    if not pa.types.is_dictionary(array.type):
        array = array.dictionary_encode()
    values = [*array.dictionary.to_pylist(), None]
    indices = array.indices.fill_null(len(values) - 1) if array.null_count else array.indices
    return indices.to_numpy(), values


class Events:
    """One run's chosen events inside a window, in order of time, as (time, series, change)."""

    def __init__(
        self, selection: Selection, run: Run, table: str, by: list[str], window: tuple[float, float]
    ) -> None:
        self._selection, self._run, self._table, self._by = selection, run, table, by
        self.window = window
        self.keys: dict[Key, int] = {}
        """Each series' values of `by`, and its number."""
        self.opening = np.zeros(0, np.int64)
        """What each series holds at the window's start. Complete once a block has been given."""
        self.spans: dict[int, tuple[float, float]] = {}
        """For a series that was only watched for a while, when. It is unknown outside, not 0."""
        self._met = 0
        jobs = run.jobs[run.job_columns] if run.job_columns else run.jobs
        wanted = [name for name in jobs if name in (*by, *selection.where) or name == "job"]
        self._jobs = {row["job"]: row for row in jobs[wanted].to_dict("records")}
        self._series: dict[Any, int] = {}

    def _number(self, cells: dict[str, Any]) -> int:
        identity = tuple(cells.items())
        if identity not in self._series:
            cells = self._jobs.get(cells.get("job"), {}) | cells | self._run.labels
            known = self._run.columns(self._table)
            wanted = [name for name in self._selection.where if name in known]
            self._series[identity] = -1
            if all(self._selection.keeps(name, cells.get(name)) for name in wanted):
                key = tuple(plain(cells.get(name)) for name in self._by)
                self._series[identity] = self.keys.setdefault(key, len(self.keys))
        return self._series[identity]

    def _numbers(self, part: dict[str, Any], rows: pa.Table, names: list[str]) -> np.ndarray:
        """Each row's series, or -1. Python sees each combination of values once, and no row."""
        combined, values = np.zeros(len(rows), np.int64), []
        for name in names:
            codes, held = _codes(rows[name])
            combined = combined * len(held) + codes
            values.append(held)
        shape = [len(held) for held in values]
        if np.prod(shape, dtype=float) < 2**20:
            present = np.flatnonzero(np.bincount(combined))
            slots, size = present, int(present[-1]) + 1
        else:
            present, combined = np.unique(combined, return_inverse=True)
            slots, size = np.arange(len(present)), len(present)
        numbers = np.full(size, -1, np.int32)
        for slot, code in zip(slots, present, strict=True):
            picks = np.unravel_index(code, shape) if shape else ()
            cells = {name: held[n] for name, held, n in zip(names, values, picks, strict=True)}
            numbers[slot] = self._number(cells | ({"source": part["of"]} if part["of"] else {}))
        return numbers[combined]

    def _groups(self) -> list[tuple[float, float, Any, Any, list[str], int]]:
        """The stored blocks to read. Those that have totals and precede the window are summed."""
        asked = {*self._by, *self._selection.where}
        asked |= {"job"} if asked & set(self._run.job_columns) else set()
        groups = []
        for part in self._run.parts(self._table):
            names = [name for name in part["columns"] if name in asked]
            file = pq.ParquetFile(part["path"], read_dictionary=names)
            sums, past = _sums(part, names), []
            for group in range(file.num_row_groups if part["rows"] else 0):
                stats = (
                    file.metadata.row_group(group).column(part["columns"].index("time")).statistics
                )
                first, last = seconds(part, stats.min), seconds(part, stats.max)
                if sums and last < self.window[0]:
                    past.append(group)
                elif first <= self.window[1]:
                    groups.append((first, last, part, file, names, group))
            if sums and past:
                rows = sums.read()
                rows = rows.filter(np.isin(rows["group"].to_numpy(), past))
                series, change = self._numbers(part, rows, names), rows["change_bytes"].to_numpy()
                self.opening = np.pad(self.opening, (0, len(self.keys) - len(self.opening)))
                np.add.at(self.opening, series[series >= 0], change[series >= 0])
                self._met = len(self.keys)
        return sorted(groups, key=lambda group: group[0])

    def _open_levels(
        self, part: dict[str, Any], event: pa.ChunkedArray, time: np.ndarray, series: np.ndarray
    ) -> np.ndarray:
        """The rows with which new series begin at a level that was reached before the recording."""
        codes, names = _codes(event)
        if "level" not in names:
            return np.zeros(0, np.intp)
        is_level, order = codes == names.index("level"), np.argsort(time, kind="stable")
        numbers, firsts = np.unique(series[order], return_index=True)
        opens = order[firsts[numbers >= self._met]]
        opens = opens[is_level[opens]]
        end = seconds(part, part["last_ns"]) if is_level.all() else np.inf
        self.spans |= {int(series[row]): (float(time[row]), end) for row in opens}
        return opens

    def blocks(self) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        (start, end), groups = self.window, self._groups()
        held: list[np.ndarray] = [np.zeros(0), np.zeros(0, np.int32), np.zeros(0, np.int64)]
        for n, (_, last, part, file, names, group) in enumerate(groups):
            timed = last >= start
            # Events say whether a series opens with a level, which only its first block can show.
            extra = ["time"] * timed + ["event"] * (
                timed and group == 0 and "event" in part["columns"]
            )
            rows = file.read_row_group(group, list(dict.fromkeys([*names, "change_bytes", *extra])))
            series, change = self._numbers(part, rows, names), rows["change_bytes"].to_numpy()
            self.opening = np.pad(self.opening, (0, len(self.keys) - len(self.opening)))
            early = series >= 0
            if timed:
                time = seconds(part, rows["time"].to_numpy())
                inside = early & (time >= start) & (time <= end)
                early &= time < start
                if "event" in extra:
                    opens = self._open_levels(part, rows["event"], time, series)
                    opens = opens[inside[opens]]
                    inside[opens], early[opens] = False, True
                held = [
                    np.concatenate([old, new[inside]])
                    for old, new in zip(held, (time, series, change), strict=True)
                ]
                if (np.diff(held[0]) < 0).any():
                    order = np.argsort(held[0], kind="stable")
                    held = [column[order] for column in held]
            self._met = len(self.keys)
            np.add.at(self.opening, series[early], change[early])
            # Threads write out of order, so only what no later block can precede is let go.
            safe = np.searchsorted(held[0], groups[n + 1][0] if n + 1 < len(groups) else np.inf)
            if safe:
                yield held[0][:safe], held[1][:safe], held[2][:safe]
                held = [column[safe:] for column in held]


class Samples:
    """A plain table's sampled levels, given as `Events` gives its changes."""

    def __init__(
        self, rows: pd.DataFrame, column: str, by: list[str], window: tuple[float, float]
    ) -> None:
        self.window = window
        rows = rows.dropna(subset=["time_s", column]).sort_values("time_s", kind="stable")
        groups = rows.assign(**{"@": 0}).groupby([*by, "@"], sort=False, dropna=False)
        series, time = groups.ngroup().to_numpy(), rows["time_s"].to_numpy(float)
        level = rows[column].round().astype("int64")
        change = (level - level.groupby(series).shift(fill_value=0)).to_numpy()
        firsts = np.unique(series, return_index=True)[1]
        lasts = len(series) - 1 - np.unique(series[::-1], return_index=True)[1]
        self.keys = {tuple(map(plain, rows[by].iloc[row])): n for n, row in enumerate(firsts)}
        self.spans = {
            n: (time[a], time[b]) for n, (a, b) in enumerate(zip(firsts, lasts, strict=True))
        }
        early = time < window[0]
        early[firsts] = True
        self.opening = np.zeros(len(firsts), np.int64)
        np.add.at(self.opening, series[early], change[early])
        inside = ~early & (time <= window[1])
        self._block = time[inside], series[inside], change[inside]

    def blocks(self) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        if len(self._block[0]):
            yield self._block
