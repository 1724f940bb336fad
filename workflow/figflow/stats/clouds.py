"""The points of a scatter, which can carry more columns than `x` and `y`."""

from __future__ import annotations

from figflow.errors import FigflowError
from figflow.lazy import np, pd
from figflow.spec.panels import Estimated
from figflow.stats import estimates
from figflow.tables import long, series
from figflow.tables.columns import Column
from figflow.tables.long import Rows


def carry(rows: Rows, column: str, option: str, called: str) -> Column:
    """Add a column of numbers to the rows. Those that lack it have no place or no colour."""
    name = rows.data.column(rows.data.table_with(rows.named), column, option)
    values = series.numbers(rows.column(name).to_frame(), name, option)
    rows.frame, rows.named = rows.frame.assign(**{called: values}), [*rows.named, name]
    count = rows.drop(~np.isfinite(values), f"no finite {name}")
    if rows.frame["y"].isna().all():
        raise FigflowError(f"{option}: none of the chosen rows has a value of '{name}'")
    long.missing(rows.result, count, len(values), name)
    return rows.data.record(name)


def estimated(rows: Rows, options: Estimated) -> pd.DataFrame:
    """As on a line. What the rows carry is their mean, and `across` has an interval too."""
    if options.estimate != "count":  # a marker that is not there cannot say so
        long.missing(rows.result, int(rows.frame["y"].isna().sum()), len(rows.frame), rows.named[0])
    if options.bounds:
        return estimates.bounded(rows, options.bounds)
    error = options.error or "ci"
    frame = estimates.points(rows, options.estimate or "mean", error, options.per)
    for name in (name for name in ("across", "value") if name in rows.frame):
        known = rows.frame.dropna(subset="y")
        if options.per:
            runs = known.groupby(["series", "x", "run"], observed=True)
            known = runs[name].mean().reset_index()
        places = pd.MultiIndex.from_frame(frame[["series", "x"]])
        points = places.get_indexer(pd.MultiIndex.from_frame(known[["series", "x"]]))
        spread = error if name == "across" else "none"
        own = estimates.summarize(points, known[name].to_numpy(), len(frame), "mean", spread)
        frame[name] = own["y"]
        if (own["high"] - own["low"] > 1e-9 * own["y"].abs()).any():
            frame = frame.assign(x_low=own["low"], x_high=own["high"])
    return frame
