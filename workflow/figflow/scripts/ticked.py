"""A script's coordinates as its axes name them: dates, and categories."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib import dates
from matplotlib.category import StrCategoryFormatter
from matplotlib.ticker import FixedFormatter, FixedLocator, FuncFormatter

_CLEARLY_WIDER = 1.2  # the gap between groups of bars, against any within one


def in_axis_terms(ax: Any, frame: pd.DataFrame, kind: str, bars: list[Any]) -> pd.DataFrame:
    """Add the category that each row stands at. `bars` has the columns of all the panel's bars."""
    categories = []
    for name, axis in (("x", ax.xaxis), ("y", ax.yaxis)):
        if not pd.api.types.is_float_dtype(frame[name]) or frame[name].isna().all():
            continue
        formatter, places = axis.get_major_formatter(), frame[name].to_numpy()
        if isinstance(axis.get_converter(), dates.DateConverter | dates._SwitchableDateConverter):
            if name == "x" or kind != "bars":
                moments = pd.to_datetime(places, unit="D", origin=pd.Timestamp(dates.get_epoch()))
                frame[name] = moments.round("10us").astype(str)
        elif isinstance(formatter, StrCategoryFormatter) or (
            isinstance(axis.get_major_locator(), FixedLocator)
            and isinstance(formatter, FixedFormatter | FuncFormatter)
        ):
            if kind == "bars" and frame["_flipped"].any() == (name == "x"):
                continue  # a bar's length is no category, however its ticks are spelled
            ticks = np.asarray(axis.get_majorticklocs(), float)
            if len(ticks) and (kind in ("bars", "cells") or np.isin(places, ticks).all()):
                labels = np.array(formatter.format_ticks(ticks.tolist()), object)
                rising = np.unique(ticks)
                shift = _off_centre([each[name] for each in bars], rising) if kind == "bars" else 0
                at = pd.Series(_ticks_of(places, rising, kind, shift))
                frame[f"_{name}"] = at.map(dict(zip(ticks, labels, strict=True)))
                categories.append(frame[f"_{name}"].fillna(frame[name].map("{:g}".format)))
    if categories:
        frame["category"] = [" / ".join(map(str, row)) for row in zip(*categories, strict=True)]
    return frame


def _off_centre(bars: list[Any], ticks: Any) -> float:
    """From a tick to the middle of its group, whose last bar may be nearer to the next tick.

    With all the groups laid over one another, the widest gap is the one between them.
    """
    steps, places = np.diff(ticks), np.concatenate(bars)
    if not len(steps) or not np.allclose(steps, step := steps[0]):
        return 0
    phases = np.sort((places[np.isfinite(places)] - ticks[0]) % step)
    gaps = np.diff(phases, append=phases[:1] + step)
    if len(gaps) < 2 or gaps.max() < _CLEARLY_WIDER * np.sort(gaps)[-2]:
        return 0
    edge = (phases[gaps.argmax()] + gaps.max() / 2) % step
    return float(edge - step / 2)


def _ticks_of(places: Any, ticks: Any, kind: str, shift: float) -> Any:
    """The tick that names each place. A series with a bar for each tick has them in order."""
    own = np.unique(places)
    if len(own) == len(ticks) > 1 and np.abs(own - ticks).max() < np.diff(ticks).min():
        return ticks[np.searchsorted(own, places)]
    nearest = ticks[pd.Index(ticks).get_indexer(places - shift, method="nearest")]
    if kind == "cells" and len(own) > 1:  # a heat map may name only every other row
        return np.where(np.abs(nearest - places) <= np.diff(own).min() / 2, nearest, np.nan)
    return nearest
