"""What a script's figure plots, as the results that `numbers` and `tables` read."""

from typing import Any

import numpy as np
import pandas as pd

from figflow.scripts import plotted
from figflow.stats import samples
from figflow.tables.result import Result, Series, Sliced
from figflow.tables.values import scalar

# The others are outlines, whose corners are no measurements.
_VALUED = ("line", "points", "bars", "rule", "steps", "wedge", "cells")


def panels(table: pd.DataFrame) -> list[Sliced]:
    """`table` is from `plotted.table`."""
    table = table.reindex(columns=[*{*table, *plotted.PRIVATE, "low", "high", "value", "panel"}])
    found = []
    for name, rows in table.groupby(table["panel"].astype(object).fillna(""), sort=False):
        series = {str(key): _points(own) for key, own in rows.groupby("series", sort=False)}
        frame = pd.concat([own.assign(series=key) for key, own in series.items()])
        if not pd.api.types.is_float_dtype(frame["x"]):  # names, perhaps among numbers
            frame["x"] = frame["x"].map(lambda at: str(scalar(at)), na_action="ignore")
        result = Result(frame=frame, pointed=True, series={key: Series() for key in series})
        samples.describe(frame, result)
        found.append(Sliced(str(name), 0, {}, {}, [], result))
    return found


def _points(rows: pd.DataFrame) -> pd.DataFrame:
    """A series' own values, less what only shares its colour, such as a fit or a faint raw curve.

    It has none if it is unclear which marks hold them.
    """
    bands, own = rows[rows["_mark"] == "band"], rows[rows["_mark"] != "band"]
    own = own[own["_sure"] == own["_sure"].max()]
    unclear = own["_mark"].nunique() > 1 or (
        own["_look"].nunique() > 1 and own["_sure"].max() < plotted.LABELLED
    )
    if own["_sure"].max() == plotted.LABELLED:  # of several alike, often only one has the label
        own = rows[rows["_look"].isin(own["_look"]) & rows["_mark"].isin(own["_mark"])]
    own = own[own["_mark"].isin(() if unclear else _VALUED)]
    along, across = "yx" if own["_flipped"].any() else "xy"
    x: Any = own[along] if own[f"_{along}"].isna().all() else own[f"_{along}"].fillna(own[along])
    y = own[across]
    if (own["_mark"] == "cells").any():
        row, column = (own[f"_{n}"].fillna(own[n].map(scalar).astype(str)) for n in "yx")
        x, y = column.astype(str) + " / " + row.astype(str), own["value"]
    ends = {end: own[end] for end in ("low", "high")}
    if own["low"].isna().all() and bands["_look"].nunique() == 1:
        band = bands[["x", *ends]].drop_duplicates()
        if band["x"].is_unique:
            ends = {end: own["x"].map(band.set_index("x")[end]) for end in ends}
    numbers = {
        name: pd.to_numeric(each, errors="coerce") for name, each in ({"y": y} | ends).items()
    }
    return pd.DataFrame(numbers, dtype=np.float64).assign(x=x.infer_objects())
