"""The one legend of a figure, from the labels of its marks."""

from __future__ import annotations

import warnings
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

import figstyle
from figflow.lazy import mpl, np
from figflow.marks.lines import Line, Points
from figflow.marks.mark import Mark
from figflow.page import formulas, looks, ticks
from figflow.page.palette import COLOR, Member, Palette, Part

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from figflow.page.framing import Frame

_MOST_ENTRIES = 16
_MOST_SIZES = 4
_KEY_PT = 24  # what a key and the page's edges take from a label's room
_NEUTRAL = "black"


@dataclass
class _Made:
    """What a later stage needs of a figure's legend. It must not refer to the figure."""

    place: str
    host: int
    """The axes that holds a legend inside."""
    labels: list[str]
    looks: list[dict[str, Any]]


_made: WeakKeyDictionary[Figure, _Made] = WeakKeyDictionary()


def _labelled(frames: list[Frame]) -> list[Mark]:
    return [m for frame in frames for m in frame.plot.layers if m.label and m.role != "inside"]


def add(
    figure: Figure, framed: list[list[Frame]], heights: list[float], place: str, palette: Palette
) -> None:
    marks = [mark for frames in framed for mark in _labelled(frames)]
    series = {mark.label or "": mark for mark in marks if mark.role == "series"}
    members = {member.label: member for member in palette.members if member.label in series}
    moved = iter(members)
    series = {k: series[k] for k in [next(moved) if k in members else k for k in series]}
    entries = _explained(series, members)
    entries |= {m.label or "": m for m in marks if m.label not in series and m.label not in entries}
    if len(entries) > _MOST_ENTRIES and place != "none":
        warnings.warn(
            f"the legend has {len(entries)} entries, which are hard to tell apart. "
            "`where` keeps some, and `facet` gives each a panel.",
            stacklevel=1,
        )
    hosts = [n for n, frames in enumerate(framed) if _labelled(frames)] or range(len(framed))
    host = framed[max(hosts, key=lambda n: (heights[n], n))][0].ax
    labels = ticks.shortened([*entries], figure.get_figwidth() * 72 - _KEY_PT, wraps=True)
    drawn = _drawn([m for m in palette.members if m.label in series], series)
    _made[figure] = made = _Made(place, figure.axes.index(host), labels, drawn)
    _put(figure, made, [mark.key() for mark in entries.values()], labels)


def _put(figure: Figure, made: _Made, keys: list[Any], labels: list[str]) -> None:
    if not keys or made.place == "none":
        return
    if made.place == "above":
        legend = figstyle.legend_above(figure, keys, labels)
    else:
        legend = figure.axes[made.host].legend(keys, labels, loc="best")
    legend.set_gid(__name__)
    formulas.enlarge(legend)


def _explained(series: dict[str, Mark], members: dict[str, Member]) -> dict[str, Mark]:
    """Where colour and dash say different things, each has entries of its own."""
    channels: dict[str, dict[str, Mark]] = {COLOR: {}}
    sizes: dict[str, float] = {}
    for label, mark in series.items():
        if not (member := members.get(label)) or not member.apart:
            channels[COLOR][label] = mark
            continue
        for part in (part for part in member.parts if part.values):
            channels.setdefault(part.channel, {})[part.label] = _key(mark, part, member)
            sizes |= {part.label: part.size} if part.channel == "size" else {}
    if sizes:
        order = sorted(sizes, key=lambda label: sizes[label])
        if len(order) > _MOST_SIZES + 1:
            order = [order[round(n)] for n in np.linspace(0, len(order) - 1, _MOST_SIZES)]
        channels["size"] = {label: channels["size"][label] for label in order}
    entries: dict[str, Mark] = {}
    for channel, keys in channels.items():  # two columns can have a value in common
        entries |= {k + " " * (k in entries and channel != COLOR): v for k, v in keys.items()}
    return entries


def _key(mark: Mark, part: Part, member: Member) -> Mark:
    """The mark with only this part of its look."""
    style, others = mark.style, {each.channel for each in member.parts[1:]}
    lone = not member.parts[0].values  # then colour tells nothing apart
    if not isinstance(mark, Line):
        ink = {"facecolor": "white", "edgecolor": _NEUTRAL, "hatchcolor": _NEUTRAL}
        own: dict[str, Any] = (
            {"hatch": None} if part.channel == COLOR else {} if lone else ink | {"linewidth": 0.5}
        )
        return replace(mark, style=style | own)
    points, bare = isinstance(mark, Points), {"linestyle": "solid", "marker": ""}
    if part.channel == COLOR:
        if points and "marker" in others:
            return Mark({}, {"facecolor": style["color"], "linewidth": 0})
        own = {name: bare[name] for name in others & bare.keys()}
        marked = (style | own).get("marker")
        if points:
            return Line({}, {"color": style["color"], "marker": marked, "linestyle": "none"})
        return replace(mark, style=style | own | ({} if marked else {"linewidth": 2.4}))
    pen = {"color": style["color"] if lone else _NEUTRAL, "linestyle": "none", "marker": ""}
    if part.channel == "size":
        hollow = {"marker": "o", "markerfacecolor": "none"}
        return Line({}, pen | hollow | {"markersize": style["markersize"]})
    return Line({}, pen | {part.channel: style[part.channel]})


def _drawn(members: list[Member], series: dict[str, Mark]) -> list[dict[str, Any]]:
    """The looks that a reader can put a name to, as publish/continuity.py compares them."""
    found, cycle = {}, figstyle.looks()
    for member in members:
        style = series[member.label].style
        for part in (p for p in member.parts if p.channel != "size" and p.values):
            own = part.entry.get(part.channel, getattr(cycle[part.slot % len(cycle)], part.channel))
            used = style.get("facecolor", style.get("color", own))
            if part.channel == COLOR and not mpl.colors.same_color(used, own):
                continue  # the kind chose another, as for a baseline
            foreign = part.channel in part.entry and looks.turn(part.channel, part.entry) is None
            (column, value), *more = part.values.items()
            found[part.channel, part.key, part.label] = {
                "channel": part.channel,
                "name": part.key if more or isinstance(value, str) else f"{column}={part.key}",
                "key": part.key,
                "columns": [*part.values],
                "label": part.label,
                "look": str(own) if foreign else part.slot,
            }
    return list(found.values())


def looks_of(figure: Figure) -> list[dict[str, Any]]:
    return _made[figure].looks if figure in _made else []


def extend(figure: Figure) -> None:
    """Add what a tweak has drawn with a label, unless it has made or removed a legend itself."""
    if (made := _made.get(figure)) is None or made.host >= len(figure.axes):
        return
    legends = [*figure.legends, *filter(None, (ax.get_legend() for ax in figure.axes))]
    listed = {text.get_text() for legend in legends for text in legend.get_texts()}
    found = [zip(*ax.get_legend_handles_labels(), strict=True) for ax in figure.axes]
    more = {label: key for pairs in found for key, label in pairs if label not in listed}
    ours = [each for each in legends if each.get_gid() == __name__ and each.get_visible()]
    if not more or (made.labels and not ours):
        return
    keys, labels = [], []
    for legend in ours:
        keys, labels = legend.legend_handles, [text.get_text() for text in legend.get_texts()]
        legend.remove()
    _put(figure, made, [*keys, *more.values()], [*labels, *more])
