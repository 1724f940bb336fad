"""The lines and bars of a sweep. Each returns its series' legend handles."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from figflow.kinds import _budgets, _categories, _failures
from figflow.kinds._points import BASELINE, OK
from figflow.lazy import np

if TYPE_CHECKING:
    from figflow.kinds import Computed
    from figflow.kinds._canvas import Canvas
    from figflow.kinds.sweep import Options


def lines(canvas: Canvas, computed: Computed, options: Options) -> dict[str, Any]:
    from matplotlib.lines import Line2D

    ax, frame, handles = canvas.ax, computed.frame, {}
    ax.set_yscale("log" if options.axes.get("yscale") == "log" else "linear")
    for key, rows in frame.groupby("series", sort=False):
        look, parent = canvas.look(key), computed.extra["parents"].get(key)
        own = parent is None or "color" in look.declared
        color = look.color if own else canvas.look(parent).color
        good = rows["status"] == OK
        x = rows["_place"]
        y, low, high = (rows[name].where(good) for name in ("y", "low", "high"))
        style = {"color": color, "marker": look.marker, "linestyle": look.dense_linestyle}
        (handles[key],) = ax.plot(x[x.notna()], y[x.notna()], **style)
        if options.bands:
            ax.fill_between(x, low, high, color=color, alpha=0.2, linewidth=0, hatch=None)
        elif (spanned := (x + low + high).notna()).any():
            middle, half = (low + high)[spanned] / 2, abs(high - low)[spanned] / 2
            ax.errorbar(x[spanned], middle, half, fmt="none", ecolor=color, elinewidth=0.6)
        for level in [] if computed.extra["relative"] else y[x.isna()].dropna():
            thin: dict[str, Any] = {"linewidth": 0.6, "linestyle": "dotted", "marker": ""}
            flat = ax.axhline(level, color=color, zorder=1, **thin)
            ax.update_datalim([(1, level)], updatex=False)
            if x.isna().all():
                handles[key] = flat
            else:
                canvas.legend(Line2D([], [], color="black", **thin), "No budget", last=True)
        for at, top, mark in zip(x, high.fillna(y), rows["_mark"], strict=True):
            if np.isfinite(at + top):
                _failures.footnote(canvas, mark, (at, top), ax.transData, (0, 1.5))
    if computed.extra["relative"]:
        _categories.unit_line(canvas)
    elif ax.get_yscale() == "linear" and not (frame["y"] < 0).any():
        ax.update_datalim([(1, 0)], updatex=False)
        ax.autoscale_view()
        ax.set_ylim(bottom=0)
    return handles


def bars(canvas: Canvas, computed: Computed) -> dict[str, Any]:
    from matplotlib.patches import Patch

    ax, frame, handles = canvas.ax, computed.frame, {}
    centres, width = _categories.dodge(frame, list(computed.series))
    frame = frame.assign(_place=centres)
    for key, rows in frame.groupby("series", sort=False):
        style = _categories.fill(canvas, canvas.look(key), len(computed.series))
        if key == BASELINE:
            style |= _budgets.baseline_fill(canvas.look(key))
        good, handles[key] = rows[rows["status"] == OK], Patch(**style)
        ax.bar(good["_place"], good["y"], width * 0.94, **style)
        _categories.whiskers(ax, good["_place"], good["low"], good["high"], style)
    for x, y, high, status, mark in frame[["_place", "y", "high", "status", "_mark"]].to_numpy():
        if status == OK:
            _failures.footnote(canvas, mark, (x, np.fmax(y, high)), ax.transData, (0, 1))
        else:
            _failures.in_place_of_bar(canvas, x, status, mark)
    if not (frame["status"] == OK).any():
        ax.set_ylim(0, 1)
    return handles
