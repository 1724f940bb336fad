"""Marks for points that have no value to draw, and footnote marks."""

from __future__ import annotations

from typing import Any

import figstyle
from figflow.lazy import np, pd
from figflow.marks.fills import Blocks
from figflow.marks.lines import Line
from figflow.marks.mark import Mark, Style, note
from figflow.marks.text import Words, in_place
from figflow.spec.panels import Footnote
from figflow.stats.budgets import NO_BASELINE, THRASHING, UNMEASURED
from figflow.stats.points import OK

_MARKERS = {"oom": "x", "timeout": "1", "error": "+", THRASHING: "2", NO_BASELINE: "3"}
_MARKERS |= {UNMEASURED: "_"}
_ROW_PT = 4.4
_LABELS_PT = 45  # what the legend and the x axis take from a panel's height


def name(status: str) -> str:
    return figstyle.literal("OOM" if status == "oom" else status.capitalize())


def footnotes(x: Any, y: Any, marks: Any, **place: Any) -> Words:
    frame = {"x": x, "y": y, "text": [*map(figstyle.literal, marks)]}
    return Words(frame, {"ha": "center", "va": "baseline"}, **place)


def explained(marks: pd.Series, declared: list[Footnote]) -> list[Mark]:
    used = [each for each in declared if each.text and any(each.mark in mark for mark in marks)]
    return [note(figstyle.literal(f"{each.mark} {each.text}")) for each in used]


def in_gaps(bars: pd.DataFrame, *, flipped: bool) -> Words:
    """At each `x` with no `y`: its `status`, or else n/a."""
    gaps = bars[~bars["x"].isin(bars["x"][bars["y"].notna()])].drop_duplicates("x")
    reasons = gaps["status"] if "status" in gaps else [OK] * len(gaps)
    return in_place(gaps["x"], ["n/a" if s == OK else name(s) for s in reasons], flipped=flipped)


def over_stacks(bars: pd.DataFrame, *, flipped: bool) -> Words:
    """A stack that lacks a part says why, or it would pass for a whole one."""
    tops = (bars["y"] + bars.get("bottom", 0)).groupby(bars["x"]).transform("max").clip(lower=0)
    failed = tops.notna() & (bars.get("status", OK) != OK)
    lacking = bars.assign(y=tops)[failed].drop_duplicates("x")
    frame = {
        "x": lacking["x"],
        "y": lacking["y"],
        "text": [f"+{name(s)}" for s in lacking.get("status", ())],
    }
    return Words(
        frame, in_place(0, (), flipped=flipped).style, shift_pt=(2, 0) if flipped else (0.4, 2)
    )


def over_bars(bars: pd.DataFrame, shift_pt: float) -> list[Mark]:
    """A footnote on each bar's `top`, or its `status` in its place."""
    good, bad = bars[bars["status"] == OK], bars[bars["status"] != OK]
    reasons = [name(s) + figstyle.literal(m) for s, m in bad[["status", "_mark"]].to_numpy()]
    return [
        footnotes(good["x"], good["top"], good["_mark"], shift_pt=(0, shift_pt)),
        in_place(bad["x"], reasons),
    ]


def above_lines(
    failed: pd.DataFrame, looks: dict[str, Style], height_in: float
) -> tuple[list[Mark], float]:
    """A strip with a row for each series, and the share of the height that it needs."""
    keys, marks = list(failed["series"].unique()), list[Mark]()
    row = min(_ROW_PT / max(height_in * 72 - _LABELS_PT, 30), 0.4 / (len(keys) + 0.6))
    heights = {key: 1 - row * (number + 0.8) for number, key in enumerate(keys)}
    for key, x, status, mark in failed[["series", "_place", "status", "_mark"]].to_numpy():
        # A baseline with no budget belongs beyond the largest one.
        x, shares = (x, "y") if np.isfinite(x) else (1, "xy")
        style: Style = {"marker": _MARKERS.get(status, "4"), "linestyle": "none"}
        style |= {"markersize": 3.2 if status == "oom" else 4.8, "markeredgewidth": 0.8}
        own = style | {"color": looks[key]["color"], "clip_on": shares == "y"}
        marks += [
            Line({"x": x, "y": heights[key]}, own, shares=shares),
            footnotes(x, heights[key], [mark], shares=shares, shift_pt=(4, -3)),
            Line({}, style | {"color": "black"}, name(status), role="note"),
        ]
    for key in keys if len(looks) > 1 else []:  # each row's name is its marker
        style = looks[key] | {"clip_on": False, "markersize": 2.6}
        marks.append(Line({"x": 0, "y": heights[key]}, style, shares="xy", shift_pt=(-4.5, 0)))
    share = row * (len(keys) + 0.6)
    strip = {"x": 0, "x2": 1, "y": 1 - share, "y2": 1}
    return [*marks, Blocks(strip, {"color": "0.94", "lw": 0, "zorder": 0}, shares="xy")], share
