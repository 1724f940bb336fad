"""The statistics that a figure's slice job took from its full data."""

from __future__ import annotations

import json
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from figflow import quantities
from figflow.errors import FigflowError, listing, suggest
from figflow.plan.paths import same

# What the statistics of a kind measure, where it has no `column` to say so.
_MEASURES = {"memory": "level_bytes", "timeline": "turn_s"}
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

    @property
    def name(self) -> str:
        return f"{self.panel}/{self.series}" if self.panel else self.series

    def unit(self, stat: str) -> str | None:
        for name in (stat,) if stat == "count" else (stat, self.measure):
            words = name.lower().split("_")
            if words[-2:-1] != ["per"] and words[-1] in _SUFFIXES:
                return _SUFFIXES[words[-1]]
        return None

    def value(self, stat: str, unit: str | None) -> float | None:
        """None if it was not measured, as for a run that failed."""
        value, own = self.stats.get(stat), self.unit(stat)
        if value is None or unit in (None, own):
            return value
        for sizes in (quantities.BYTES, quantities.SECONDS):
            if own in sizes and unit in sizes:
                return value * sizes[own] / sizes[unit]
        if unit == "%" and own is None and stat != "count":
            return value * 100
        known = f"is in {own}" if own else "has no unit that figflow knows of"
        raise FigflowError(f"unit: '{stat}' {known}, so it cannot be given in {unit}. Drop `unit`.")


def load(folder: Path | str) -> list[Entry]:
    stored = json.loads(Path(folder, "panels.json").read_bytes())
    panels = stored["panels"]
    written = [stored["settings"]["panels"][panel["options"]] for panel in panels]
    names = [""]
    if len(panels) > 1:
        from figflow.stages._page import panel_name  # it loads matplotlib

        names = [panel_name(panels, written, number) for number in range(len(panels))]
    elif panels and panels[0]["facet"]:
        names = ["/".join(map(str, panels[0]["facet"].values()))]
    entries = []
    for name, panel, options in zip(names, panels, written, strict=False):
        computed, extra = panel["computed"], panel["computed"]["extra"]
        measure = extra.get("column") or _MEASURES.get(options["kind"], "")
        if extra.get("time_unit") and measure.endswith("_s"):
            measure = ""  # steps of a model, not seconds
        for series, stats in computed["stats"].items():
            finite = {
                k: v if v is not None and math.isfinite(v) else None for k, v in stats.items()
            }
            columns = computed["series"].get(series, {})
            entries.append(Entry(name, series, panel["facet"], columns, finite, measure))
    return entries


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
    for field in ("series", "name", "panel"):
        if found := [entry for entry in entries if _is(getattr(entry, field), name)]:
            return found
    return []


def _is(own: str, name: str) -> bool:
    try:
        return own == name or same(float(own), name)  # YAML turns the series 1.0 into 1, or back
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
