"""The statistics that a figure's slice job took from its full data."""

from __future__ import annotations

import math
import re
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import Any

from figflow.errors import FigflowError, listing, suggest
from figflow.lazy import pd
from figflow.tables import result
from figflow.tables.headers import find_column
from figflow.tables.result import Result, Series
from figflow.tables.values import meant, same
from figstyle import units

_ENDS = ("y", "low", "high")
_MOST_SETTINGS = 500
_OVER_ALL_POINTS = re.compile(r"mean|geomean|sum|median|p\d+")


@dataclass(eq=False)
class Entry:
    """One series in one panel."""

    panel: str
    series: str
    facet: dict[str, Any]
    columns: dict[str, Any]
    """The values that make it a series."""
    stats: dict[str, float | None]
    units: dict[str, str | None]
    places: tuple[Any, ...] = ()
    """The values of `x` that the statistics are taken over, where those are settings."""
    endless: set[str] = field(default_factory=set)
    """The statistics that are infinite, and so have no value."""
    status: str | None = None
    """How its point failed; or its first, if they all did."""

    @property
    def name(self) -> str:
        return f"{self.panel}/{self.series}" if self.panel else self.series

    def value(self, stat: str, unit: str | None) -> float | None:
        """None if it was not measured, as for a run that failed."""
        value = self.stats.get(stat)
        return None if value is None else converted(value, self.units.get(stat), unit, stat)


def converted(value: float, symbol: str | None, unit: str | None, name: str) -> float:
    """From the unit that it is in, to the one that was asked for."""
    own, to = units.UNITS.get(symbol or ""), units.unit_called(unit or "")
    if to in (None, own):
        return value
    if own and to and own.base == to.base:
        return own.convert(value, to)
    if to == units.PERCENT and own is None and name not in result.COUNTS:
        return value * 100
    known = f"is in {own.symbol}" if own else "has no unit that figflow knows of"
    raise FigflowError(f"unit: '{name}' {known}, so it cannot be given in {unit}. Drop `unit`.")


def load(folder: Path | str, x: Any = None) -> list[Entry]:
    """With `x`, the values of each series' point there stand in for its statistics."""
    panels, entries, places = result.load(folder), [], []
    for number, panel in enumerate(panels):
        own, name = panel.result, panel.name if panels[1:] or panel.facet else ""
        found: dict[str, Any] = own.stats if x is None else {}
        measured, unit = {}, own.units | dict.fromkeys(_ENDS, own.y.unit)
        if own.pointed and x is not None:
            found = _points(frame := result.frame(folder, number), x)
            places += frame["x"].dropna().unique().tolist()
        elif own.pointed and _has_settings(own):
            frame = result.frame(folder, number).dropna(subset=["x", "y"])
            frame = frame[frame["status"] == "ok"] if "status" in frame else frame
            measured = {key: tuple(at) for key, at in frame.groupby("series", observed=True)["x"]}
        failed = _failed(result.frame(folder, number), x) if "failed" in own.units else {}
        for key, stats in found.items():
            finite = {n: v if v is None or math.isfinite(v) else None for n, v in stats.items()}
            endless = {n for n, v in stats.items() if v is not None and math.isinf(v)}
            columns, at = own.series.get(key, Series()).values, measured.get(key, ())
            entries.append(
                Entry(name, key, panel.facet, columns, finite, unit, at, endless, failed.get(key))
            )
    if x is not None and not places:
        raise FigflowError("x: only a figure of lines or bars has points")
    if x is not None and not any(is_at(place, x) for place in places):
        raise FigflowError(f"x: no point is at {x}. Choose from: {listing(dict.fromkeys(places))}.")
    return entries


def _failed(frame: pd.DataFrame, x: Any) -> dict[str, str]:
    rows = frame if x is None else frame[frame["x"].map(lambda at: is_at(at, x)).astype(bool)]
    statuses = rows.groupby("series", observed=True)["status"] if "status" in rows else ()
    return {str(key): own.iloc[0] for key, own in statuses if (own != "ok").all()}


def _has_settings(own: Result) -> bool:
    """Long curves are samples, and need not line up."""
    counts = [stats["count"] for key, stats in own.stats.items() if key in own.series]
    return not own.span and max(counts, default=0) <= _MOST_SETTINGS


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


def is_at(place: Any, x: Any) -> bool:
    """`x` may have a unit, as in 8GiB."""
    spellings = [x]
    for read in (units.seconds, units.byte_count):
        if isinstance(x, str) and x[-1:].isalpha():
            with suppress(ValueError):
                spellings.append(read(x))
    return any(same(place, each) for each in spellings)


def _points(frame: pd.DataFrame, x: Any) -> dict[str, dict[str, float | None]]:
    columns = [name for name in _ENDS if name in frame]
    x = meant(x, places := frame["x"].dropna().unique())
    here = frame[frame["x"].isin([at for at in places if is_at(at, x)])]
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
    for equal, key in product((str.__eq__, _same_number), ("series", "name", "panel")):
        if found := [entry for entry in entries if equal(getattr(entry, key), name)]:
            return found
    # One of several `y` may be written as the figure writes it.
    return [each for each in entries if "y" in each.columns and find_column(name, [each.series])]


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
    for key in ("panel", "series"):
        if len(names := dict.fromkeys(getattr(entry, key) for entry in entries)) > 1:
            raise FigflowError(f"say which `{key}` is meant: {listing(names)}")
    return entries[0]
