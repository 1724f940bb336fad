"""The lines and bars of a sweep."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import figstyle
from figflow.errors import FigflowError
from figflow.lazy import np
from figflow.marks import failures
from figflow.marks.fills import Bars, interval
from figflow.marks.lines import Line, Rule, Whiskers, unit_line
from figflow.marks.mark import Mark, Style
from figflow.page.canvas import Canvas
from figflow.page.names import byte_system
from figflow.page.plot import FACETS, Amounts, Plot
from figflow.stats.points import BASELINE, BUDGET, OK
from figflow.tables.result import Result

if TYPE_CHECKING:
    from figflow.kinds.sweep import Options


@dataclass(kw_only=True)
class Computed(Result):
    parents: dict[str, str] = field(default_factory=dict)
    """For a series that other settings divide, the whole whose colour it has."""


def plot(canvas: Canvas, result: Computed, options: Options) -> Plot:
    frame, x, y = result.frame, result.x, result.y
    if options.unit and "B" not in (x.unit, y.unit):
        raise FigflowError(
            f"unit: it is the unit of sizes, and neither '{x.name}' nor '{y.name}' is one"
        )
    values = Amounts(
        y, options.unit if y.unit == "B" else None, share=FACETS if result.baseline else None
    )
    layers = list(_bars(canvas, result) if options.bars else _lines(canvas, result, options))
    failed = frame[frame["status"] != OK]
    layers += [unit_line("Baseline")] * bool(result.baseline)
    if options.bars and len(failed) == len(frame):
        values.limits = 0, 1
    elif not options.bars and not result.baseline and not (frame["y"] < 0).any():
        values.limits = 0, None
    if len(failed) and not options.bars:
        looks = {key: _pen(canvas, result, key) for key in frame["series"].unique()}
        strip, values.reserve = failures.above_lines(failed, looks, canvas.height_in)
        layers += strip
    layers += failures.explained(frame["_mark"], options.footnotes)
    if x.order:
        named = canvas.categories(x, options.unit)
        named.names = [
            t.replace(BASELINE, "Baseline") if x.name in BUDGET else t for t in named.names
        ]
        return Plot(layers, named, values)
    unit = options.unit or byte_system(frame["x"].dropna().tolist()) if x.unit == "B" else None
    return Plot(
        layers, Amounts(x, unit, counts=None if x.name in BUDGET else frame["_place"]), values
    )


def _entry(canvas: Canvas, result: Computed, key: str) -> str | None:
    """A template may not name the setting that divides a series, and its parts must differ."""
    label, drawn = canvas.label(key), result.frame["series"].unique()
    setting, declared = result.series[key].values.get("setting"), canvas.looks[key].declared
    if not canvas.options.label or "label" in declared:
        return label if len(drawn) > 1 or "label" in declared else None
    alike = setting and sum(canvas.label(other) == label for other in drawn) > 1
    return f"{label}, {figstyle.literal(setting)}" if alike else label


def _pen(canvas: Canvas, result: Computed, key: str) -> Style:
    look = canvas.looks[key]
    whole = look if "color" in look.declared else canvas.looks[result.parents.get(key, key)]
    return {"color": whole.color, "marker": look.marker}


def _lines(canvas: Canvas, result: Computed, options: Options) -> Iterator[Mark]:
    for key, rows in result.frame.groupby("series", sort=False):
        style, label = (
            canvas.looks[key].pen(dense=True) | _pen(canvas, result, key),
            _entry(canvas, result, key),
        )
        good = {name: rows[name].where(rows["status"] == OK) for name in ("y", "low", "high")}
        rows = rows.assign(x=rows["_place"], **good)
        placed, levels = rows.dropna(subset="x"), rows[rows["x"].isna()].dropna(subset="y")
        yield Line(placed, style, label)
        yield (
            interval(rows, style["color"])
            if options.bands
            else Whiskers(rows, {"ecolor": style["color"]})
        )
        if len(levels) and not result.baseline:
            thin = {"color": style["color"], "linewidth": 0.6, "linestyle": "dotted", "zorder": 1}
            yield Rule(levels[["y"]], thin, label if placed.empty else None)
            if len(placed):
                yield Line({}, thin | {"color": "black"}, "No budget", role="note")
        placed = placed.dropna(subset="y")
        top = placed["high"].fillna(placed["y"])
        yield failures.footnotes(placed["x"], top, placed["_mark"], shift_pt=(0, 1.5))


def _bars(canvas: Canvas, result: Computed) -> Iterator[Mark]:
    centres, width = canvas.dodge(result.frame)
    frame = result.frame.assign(x=centres, top=np.fmax(result.frame["y"], result.frame["high"]))
    for key, rows in frame.groupby("series", sort=False):
        look, among = canvas.looks[key], len(result.series)
        style = look.baseline_fill(among) if key == BASELINE else look.fill(among)
        yield Bars(
            good := rows[rows["status"] == OK], style, _entry(canvas, result, key), width * 0.94
        )
        yield Whiskers(good, over=style["facecolor"])
    yield from failures.over_bars(frame, 1)
