"""Values relative to a baseline's."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from figflow.errors import FigflowError, listing, setting, suggest
from figflow.lazy import np, pd
from figflow.spec.panels import Relative
from figflow.tables.columns import Column, without_unit
from figflow.tables.headers import find_column
from figflow.tables.long import measure_name
from figflow.tables.result import Result
from figflow.tables.values import meant, same
from figflow.tables.where import Where

_RATE = re.compile(
    r"(?i)(\b|_)(throughput|goodput|tput|thpt|per[_ ]s(ec(ond)?)?|[qrtf]ps|[gtp]?flops|bandwidth"
    r"|(bus|alg)?bw|speed|speedup|(samples|tokens|images|imgs?|req|requests|[gm]i?b)_s(ec)?)(\b|_)"
)


def _named(wanted: dict[str, Any] | str, labels: pd.DataFrame, key: str) -> dict[str, Any]:
    """A baseline that is given by its value alone, with the column that holds it."""
    if isinstance(wanted, dict):
        return wanted
    held = {name: list(labels[name].dropna().unique()) for name in labels}
    fitting = [
        name
        for name, values in held.items()
        if any(same(each, measure_name(wanted) if name == "y" else wanted) for each in values)
    ]
    if not fitting:
        hint = suggest(wanted, [each for values in held.values() for each in values])
        raise FigflowError(f"{key}: no series and no `x` is called '{wanted}'. {hint}")
    if fitting[1:]:
        raise FigflowError(
            f"{key}: '{wanted}' is a value of {listing(fitting)}. "
            f"Say which, as in `{{{fitting[0]}: {wanted}}}`."
        )
    return {fitting[0]: wanted}


def normalize(
    frame: pd.DataFrame,
    result: Result,
    wanted: dict[str, Any] | str,
    columns: Sequence[str],
    *,
    stacked: bool | str = False,
    key: str = "normalize",
) -> pd.DataFrame:
    """Divide `columns` by the baseline's `y`, or for `speedup` that by them.

    Call it while `x` still holds places."""
    if not wanted:
        return frame
    x, values = result.x, {name: each.values for name, each in result.series.items()}
    labels = pd.DataFrame.from_dict(values, "index", dtype=object)
    labels = labels.reindex(frame["series"].astype(str)).set_axis(frame.index)
    if x.name:
        labels[x.name] = frame["x"].map(dict(enumerate(x.order))) if x.order else frame["x"]
    free, result.baseline = list(labels), {}
    for name, value in _named(wanted, labels, key).items():
        column = find_column(name, list(labels))
        if column is None:
            raise FigflowError(
                f"{key}: '{name}' is neither `x` nor in `by`. {suggest(name, labels)}"
            )
        held = labels[column].dropna().unique()
        value = measure_name(str(value)) if column == "y" and x.name != "y" else value
        value = meant(value, held)
        if not any(same(each, value) for each in held):
            raise FigflowError(
                f"{key}: no chosen row has {column} '{value}'. {suggest(value, held)}"
            )
        result.baseline[column] = value
        free = [each for each in free if each not in (column, stacked)]
        free = [each for each in free if stacked is not True or each == x.name]
    base = frame["y"].where(Where().also(result.baseline).mask(labels))
    groups = [labels[each] for each in free] or np.zeros(len(frame))
    base = base.groupby(groups, dropna=False).transform("sum", min_count=1).replace(0, np.nan)
    if (lost := (base.isna() & frame["y"].notna()).sum()) == frame["y"].notna().sum():
        raise FigflowError(f"{key}: the baseline {wanted} is empty or zero")
    if lost:
        result.doubt(
            "no-baseline",
            f"{lost:,} points have a baseline that is missing or zero, and so no value",
            "Leave them out with `where` or `filter`, or choose another baseline.",
        )
    measures = [result.y.name, *(str(each.get("y", "")) for each in values.values())]
    result.y = replace(result.y, unit=None, label=without_unit(result.y.label))
    scaled = frame.assign(**{column: frame[column] / base for column in columns})
    if key == "speedup":
        as_speedup(result, measures, wanted)
        if "low" in columns:  # an interval that reaches zero has no inverse
            scaled.loc[scaled["low"] * scaled["high"] <= 0, ["low", "high"]] = np.nan
        scaled = scaled.assign(
            **{c: base / frame[c].where(scaled[c].notna()).replace(0, np.nan) for c in columns}
        )
    result.account.method.append(f"then {setting(key, result.baseline)}")
    if "low" in columns:  # a negative baseline turns an interval round
        ends = scaled["low"], scaled["high"]
        scaled = scaled.assign(low=np.minimum(*ends), high=np.maximum(*ends))
    return scaled


def as_speedup(result: Result, measures: Sequence[str], wanted: Any) -> None:
    """`wanted` is what `speedup` was given."""
    if rate := next(filter(_RATE.search, measures), None):
        result.doubt(
            "inverted-speedup",
            f"{rate} looks like a rate, and `speedup` is the baseline's divided by each value",
            f"Where more is faster, write {setting('normalize', wanted)} in its place.",
        )
    result.y = Column("speedup", None, "Speed-up")


def relative(
    frame: pd.DataFrame, result: Result, options: Relative, *, stacked: bool | str = False
) -> pd.DataFrame:
    """Points and their intervals, as `normalize` or `speedup` asks."""
    key, wanted = options.baseline
    return normalize(frame, result, wanted, ["y", "low", "high"], stacked=stacked, key=key)


def summarized(frame: pd.DataFrame, result: Result, summary: str) -> pd.DataFrame:
    """One more category, with each series' mean or geomean of the others."""
    known, order = frame.dropna(subset="y"), result.x.order
    if summary in order:
        raise FigflowError(f"summary: {result.x.name} already has a value '{summary}'")
    if summary == "geomean" and (known["y"] <= 0).any():
        raise FigflowError("summary: a geomean needs values above 0. Write `summary: mean`.")
    covered = known.groupby("series", observed=True)["x"].agg(frozenset)
    if covered.nunique() > 1:
        shared = [order[n] for n in sorted(frozenset.intersection(*covered))]
        lacking = [
            f"'{k}' lacks {listing((order[n] for n in sorted({*known['x']} - own)), 4)}"
            for k, own in covered.items()
            if own != {*known["x"]}
        ]
        result.doubt(
            "uneven-groups",
            f"the {summary} of each series is over other groups: {'; '.join(lacking)}",
            f"Compare like with like: {setting('where', {result.x.name: shared})}."
            if shared
            else "They have no group in common; remove `summary`.",
        )
    rows = [
        {"series": key, "x": len(order), "y": result.stats[key][summary], "count": len(own)}
        for key, own in covered.items()
    ]
    result.x = replace(result.x, order=(*order, summary))
    whole = pd.concat([frame, pd.DataFrame(rows).astype({"series": frame["series"].dtype})])
    return whole.sort_values(["series", "x"], ignore_index=True)
