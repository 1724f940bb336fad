"""Values relative to a baseline's."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from figflow.errors import FigflowError, listing, suggest
from figflow.lazy import np, pd
from figflow.tables.headers import find_column
from figflow.tables.long import measure_name
from figflow.tables.result import Result
from figflow.tables.values import same
from figflow.tables.where import Where


def _named(wanted: dict[str, Any] | str, labels: pd.DataFrame) -> dict[str, Any]:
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
        raise FigflowError(f"normalize: no series and no `x` is called '{wanted}'. {hint}")
    if fitting[1:]:
        raise FigflowError(
            f"normalize: '{wanted}' is a value of {listing(fitting)}. "
            f"Say which, as in `{{{fitting[0]}: {wanted}}}`."
        )
    return {fitting[0]: wanted}


def normalize(
    frame: pd.DataFrame,
    result: Result,
    wanted: dict[str, Any] | str,
    columns: Sequence[str],
    *,
    stacked: bool = False,
) -> pd.DataFrame:
    """Divide `columns` by the baseline's `y`. Call it while `x` still holds places."""
    if not wanted:
        return frame
    x, values = result.x, {key: each.values for key, each in result.series.items()}
    labels = pd.DataFrame.from_dict(values, "index", dtype=object)
    labels = labels.reindex(frame["series"].astype(str)).set_axis(frame.index)
    if x.name:
        labels[x.name] = frame["x"].map(dict(enumerate(x.order))) if x.order else frame["x"]
    free, result.baseline = list(labels), {}
    for name, value in _named(wanted, labels).items():
        column = find_column(name, list(labels))
        if column is None:
            raise FigflowError(
                f"normalize: '{name}' is neither `x` nor in `by`. {suggest(name, labels)}"
            )
        held = labels[column].dropna().unique()
        value = measure_name(str(value)) if column == "y" and x.name != "y" else value
        if not any(same(each, value) for each in held):
            raise FigflowError(
                f"normalize: no chosen row has {column} '{value}'. {suggest(value, held)}"
            )
        result.baseline[column] = value
        free = [each for each in free if each != column and (not stacked or each == x.name)]
    base = frame["y"].where(Where().also(result.baseline).mask(labels))
    groups = [labels[each] for each in free] or np.zeros(len(frame))
    base = base.groupby(groups, dropna=False).transform("sum", min_count=1).replace(0, np.nan)
    if (lost := (base.isna() & frame["y"].notna()).sum()) == frame["y"].notna().sum():
        raise FigflowError(f"normalize: the baseline {wanted} is empty or zero")
    if lost:
        result.notes.append(
            f"{lost:,} points have a baseline that is missing or zero, and so no value"
        )
    bare = re.sub(r"(?<=.)\s*[(\[].*[)\]]$", "", result.y.label)  # a ratio has no unit
    result.y = replace(result.y, unit=None, label=bare)
    scaled = frame.assign(**{column: frame[column] / base for column in columns})
    if "low" in columns:  # a negative baseline turns an interval round
        ends = scaled["low"], scaled["high"]
        scaled = scaled.assign(low=np.minimum(*ends), high=np.maximum(*ends))
    return scaled
