"""The statistics that a figure's slice job took from its full data."""

from __future__ import annotations

import json
import math
import re
from contextlib import suppress
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

from figflow import quantities
from figflow.errors import FigflowError, listing, suggest
from figflow.lazy import pd
from figflow.tables.values import same

# What a kind's statistics measure, where its `extra` has no `column` or `y` to say so.
_MEASURES = dict.fromkeys(("memory", "mem-summary", "alloc-sizes", "memmap", "layers"), "bytes")
_MEASURES |= {"timeline": "turn_s"}
# The statistics that are in that unit. A count or a share is not.
_OF_MEASURE = re.compile(
    r"mean|sum|min|median|p\d+|(max|total)(_.*)?|y|low|high"
    r"|persistent|average|peak|used|free|largest_gap|unplaced"
)
# The kinds that have one point for each series and x.
_POINTED = ("sweep", "bar", "line")
_MOST_SETTINGS = 500
_OVER_ALL_POINTS = re.compile(r"mean|sum|median|p\d+")
_SUFFIXES = {"bytes": "B", "kib": "KiB", "mib": "MiB", "gib": "GiB", "kb": "kB", "mb": "MB"}
_SUFFIXES |= {"gb": "GB", "s": "s", "ms": "ms", "us": "us", "ns": "ns", "percent": "%", "pct": "%"}


@dataclass(eq=False)
class Entry:
    """One series in one panel."""

    panel: str
    series: str
    facet: dict[str, Any]
    columns: dict[str, Any]
    """The values that make it a series."""
    stats: dict[str, float | None]
    measure: str
    """The column that the statistics describe, whose name carries their unit."""
    parts: bool
    """Whether the statistics are parts of that column, and so all in its unit."""
    places: tuple[Any, ...] = ()
    """The values of `x` that the statistics are taken over, where those are settings."""

    @property
    def name(self) -> str:
        return f"{self.panel}/{self.series}" if self.panel else self.series

    def unit(self, stat: str) -> str | None:
        for name in (stat, self.measure) if self.parts or _OF_MEASURE.fullmatch(stat) else (stat,):
            words = name.lower().split("_")
            if words[-2:-1] != ["per"] and words[-1] in _SUFFIXES:
                return _SUFFIXES[words[-1]]
        return None

    def value(self, stat: str, unit: str | None) -> float | None:
        """None if it was not measured, as for a run that failed."""
        value, own = self.stats.get(stat), self.unit(stat)
        if value is None or unit is None or unit == own:
            return value
        for sizes in (quantities.BYTES, quantities.SECONDS):
            if own and own in sizes and unit in sizes:
                return value * sizes[own] / sizes[unit]
        if unit == "%" and own is None and stat not in ("count", "failed"):
            return value * 100
        known = f"is in {own}" if own else "has no unit that figflow knows of"
        raise FigflowError(f"unit: '{stat}' {known}, so it cannot be given in {unit}. Drop `unit`.")


def load(folder: Path | str, x: Any = None) -> list[Entry]:
    """With `x`, the values of each series' point there stand in for its statistics."""
    stored = json.loads(Path(folder, "panels.json").read_bytes())
    panels = stored["panels"]
    written = [stored["settings"]["panels"][panel["options"]] for panel in panels]
    names = [panel["name"] if panels[1:] or panel["facet"] else "" for panel in panels]
    entries, places = [], []
    for number, (name, panel, options) in enumerate(zip(names, panels, written, strict=False)):
        computed, extra = panel["computed"], panel["computed"]["extra"]
        measure = _MEASURES.get(options["kind"]) or extra.get("column") or extra.get("y") or ""
        normalized = extra.get("relative") or "baseline" in extra
        if normalized or (extra.get("time_unit") and measure.endswith("_s")):
            measure = ""  # a ratio, or the steps of a model
        found = computed["stats"] if x is None else {}
        measured = {}
        if x is None and options["kind"] in _POINTED and "span_s" not in extra:
            measured = _measured(Path(folder, f"{number}.parquet"), computed)
        if x is not None and options["kind"] in _POINTED:
            frame = pd.read_parquet(Path(folder, f"{number}.parquet"))
            found = _points(frame, x)
            places += frame["x"].dropna().unique().tolist()
        for series, stats in found.items():
            numeric = {name: v for name, v in stats.items() if not isinstance(v, str)}
            finite = {n: v if v is None or math.isfinite(v) else None for n, v in numeric.items()}
            columns = computed["series"].get(series, {})
            parts = options["kind"] == "breakdown"
            at = measured.get(series, ())
            entries.append(Entry(name, series, panel["facet"], columns, finite, measure, parts, at))
    if x is not None and not places:
        raise FigflowError(f"x: only these kinds have points: {listing(_POINTED)}")
    if x is not None and not any(_is_at(place, x) for place in places):
        raise FigflowError(f"x: no point is at {x}. Choose from: {listing(dict.fromkeys(places))}.")
    return entries


def _measured(path: Path, computed: dict[str, Any]) -> dict[str, tuple[Any, ...]]:
    """Where each series has a value. Long curves are samples, and need not line up."""
    counts = [own["count"] for key, own in computed["stats"].items() if key in computed["series"]]
    if max(counts, default=0) > _MOST_SETTINGS:
        return {}
    frame = pd.read_parquet(path).dropna(subset=["x", "y"])
    frame = frame[frame["status"] == "ok"] if "status" in frame else frame
    return {str(key): tuple(x.tolist()) for key, x in frame.groupby("series", observed=True)["x"]}


def check_comparable(one: Entry, other: Entry, stat: str) -> None:
    """An average that lacks the point where one system failed flatters that system."""
    common = set(one.places) & set(other.places)
    if not common or not _OVER_ALL_POINTS.fullmatch(stat):
        return
    for full, short in ((one, other), (other, one)):
        if lacking := [place for place in full.places if place not in common]:
            raise FigflowError(
                f"'{short.name}' has no value at {listing(lacking)} and '{full.name}' has, so "
                f"their {stat} is over different points. Compare one point with `x` and "
                "`stat: y`, or leave those out of the figure with `where`."
            )


def _is_at(place: Any, x: Any) -> bool:
    """`x` may have a unit, as in 8GiB."""
    spellings = [x]
    for read in (quantities.seconds, quantities.byte_count):
        if isinstance(x, str) and x[-1:].isalpha():
            with suppress(ValueError):
                spellings.append(read(x))
    return any(same(place, each) for each in spellings)


def _points(frame: pd.DataFrame, x: Any) -> dict[str, dict[str, float | None]]:
    columns = [name for name in ("y", "low", "high") if name in frame]
    here = frame[frame["x"].isin([at for at in frame["x"].dropna().unique() if _is_at(at, x)])]
    found: dict[str, dict[str, float | None]] = {
        str(series): dict.fromkeys(columns) for series in frame["series"].unique()
    }
    for series, rows in here.groupby("series", observed=True):
        if len(rows) > 1:
            raise FigflowError(f"x: '{series}' has {len(rows)} points at {x}")
        found[str(series)] = {name: float(rows[name].astype(float).iloc[0]) for name in columns}
    return found


def in_panel(entries: list[Entry], panel: str | None) -> list[Entry]:
    if not entries:
        raise FigflowError("figure: its kind gives no statistics; name another figure")
    if panel is None:
        return entries
    if chosen := [entry for entry in entries if entry.panel == panel]:
        return chosen
    names = dict.fromkeys(entry.panel for entry in entries)
    hint = suggest(panel, names) if any(names) else "The figure has only one; drop `panel`."
    raise FigflowError(f"panel: there is no panel '{panel}' with statistics. {hint}")


def called(entries: list[Entry], name: str) -> list[Entry]:
    """The entries of the series with this name, or else of the panel."""
    for equal, field in product((str.__eq__, _same_number), ("series", "name", "panel")):
        if found := [entry for entry in entries if equal(getattr(entry, field), name)]:
            return found
    return []


def _same_number(own: str, name: str) -> bool:
    try:
        return float(own) == float(name)  # YAML turns the series 1.0 into 1, or back
    except ValueError:
        return False


def choose(entries: list[Entry], name: str | None, option: str) -> list[Entry]:
    if name is None:
        return entries
    if found := called(entries, name):
        return found
    names = dict.fromkeys(entry.series for entry in entries)
    names |= dict.fromkeys(entry.panel for entry in entries if entry.panel)
    raise FigflowError(f"{option}: there is no series '{name}'. {suggest(name, names)}")


def having(entries: list[Entry], stat: str) -> list[Entry]:
    if found := [entry for entry in entries if stat in entry.stats]:
        return found
    known = dict.fromkeys(name for entry in entries for name in entry.stats)
    whose = f"'{entries[0].name}'" if len(entries) == 1 else "the figure"
    raise FigflowError(f"stat: {whose} has no '{stat}'. {suggest(stat, known)}")


def only(entries: list[Entry]) -> Entry:
    """Guessing among several would print a wrong number."""
    for field in ("panel", "series"):
        if len(names := dict.fromkeys(getattr(entry, field) for entry in entries)) > 1:
            raise FigflowError(f"say which `{field}` is meant: {listing(names)}")
    return entries[0]
