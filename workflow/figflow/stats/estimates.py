"""One value and its interval from repeated measurements."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from figflow.errors import FigflowError, keeping
from figflow.lazy import np, pd
from figflow.stats import repeats
from figflow.stats.samples import percentile
from figflow.tables import long, series
from figflow.tables.columns import Column
from figflow.tables.long import Rows
from figstyle.units import UNITS

CENTRAL = ("mean", "median", "geomean")  # the estimates that have an interval
RESAMPLES = 2000
_MOST_RESAMPLED = 1000  # values of one point; beyond it the bootstrap's distribution is known
_BLOCK = 2000  # points resampled at once, which bounds the memory
_SEED = 0


def resampled(samples: Any, estimate: str, stream: int = 0) -> Any:
    """For each row of sorted samples, the mean or median of each bootstrap resample.

    The draws depend on the sample's size and `stream` alone, so a point's interval does not change
    with the order of the file or with the other points in the figure.
    """
    size = samples.shape[1]
    random = np.random.default_rng([_SEED, stream, size])
    if size > _MOST_RESAMPLED:
        if estimate == "median":
            middles = random.beta((size + 1) / 2, (size + 1) / 2, RESAMPLES)
            return samples[:, (middles * size).astype(int)]
        spread = samples.std(axis=1, keepdims=True) / size**0.5
        return samples.mean(axis=1, keepdims=True) + spread * random.standard_normal(RESAMPLES)
    picks = random.integers(size, size=(RESAMPLES, size))
    if estimate == "median":
        picks.sort(axis=1)
        return (samples[:, picks[:, (size - 1) // 2]] + samples[:, picks[:, size // 2]]) / 2
    cells = picks * RESAMPLES + np.arange(RESAMPLES)[:, None]
    counts = np.bincount(cells.ravel(), minlength=picks.size).reshape(size, RESAMPLES)
    return samples @ counts.astype(float) / size


def central(draws: Any) -> Any:
    """The ends of the middle 95% of each row, less the last digits, which vary between CPUs."""
    ends = np.percentile(draws, [2.5, 97.5], axis=1)
    return np.array([[float(f"{end:.12g}") for end in side] for side in ends])


def _interval(samples: Any, middle: Any, estimate: str, error: str) -> Any:
    if error == "range":
        return samples[:, 0], samples[:, -1]
    if error == "iqr":
        return percentile(samples, [25, 75])
    if estimate == "geomean":
        return np.exp(_interval(np.log(samples), np.log(middle), "mean", error))
    if error == "ci":
        blocks = (samples[n : n + _BLOCK] for n in range(0, len(samples), _BLOCK))
        low, high = np.hstack([central(resampled(block, estimate)) for block in blocks])
        return np.minimum(low, middle), np.maximum(high, middle)
    spread = samples.std(axis=1, ddof=1) / (samples.shape[1] ** 0.5 if error == "se" else 1)
    return middle - spread, middle + spread


def _estimate(samples: Any, estimate: str) -> Any:
    """Of each row of sorted samples."""
    if estimate == "count":
        return np.full(len(samples), samples.shape[1])
    if estimate == "geomean":
        if (samples <= 0).any():
            raise FigflowError(
                f"estimate: a geomean needs values above 0, and one is {samples.min():g}"
            )
        return np.exp(np.log(samples).mean(axis=1))
    if estimate[0] == "p":
        return percentile(samples, float(estimate[1:]))
    return getattr(np, estimate)(samples, axis=1)


def summarize(points: Any, values: Any, count: int, estimate: str, error: str) -> pd.DataFrame:
    """`y`, `low`, `high` and `count` for points 0 to `count` - 1, given each value's point.

    A point with no value has no `y`, and one with a single value has no interval.
    """
    known = ~np.isnan(values)
    points, values = points[known], values[known]
    values = values[np.lexsort((values, points))]
    sizes = np.bincount(points, minlength=count)
    starts = sizes.cumsum() - sizes
    y, low, high = np.full((3, count), np.nan)
    for size in np.unique(sizes[sizes > 0]):
        alike = np.flatnonzero(sizes == size)
        samples = values[starts[alike, None] + np.arange(size)]
        with np.errstate(invalid="ignore"):
            y[alike] = middle = _estimate(samples, estimate)
            if size > 1 and error != "none" and estimate in CENTRAL:
                low[alike], high[alike] = _interval(samples, middle, estimate, error)
    open_ended = ~np.isfinite(low + high)
    low[open_ended] = high[open_ended] = np.nan
    return pd.DataFrame({"y": y, "low": low, "high": high, "count": sizes})


def _numbered(frame: pd.DataFrame, keys: list[str]) -> tuple[Any, pd.DataFrame]:
    grouped = frame.groupby(keys, observed=True)
    return grouped.ngroup().to_numpy(), grouped.size().index.to_frame(index=False)


def prepare(rows: Rows, estimate: str, per: Sequence[str] = ()) -> pd.DataFrame:
    """Number the runs, and check what is pooled. Returns each run's columns, by its number."""
    columns = repeats.number_runs(rows, per)
    runs = rows.table.loc[rows.frame["run"].drop_duplicates().index, columns]
    runs = runs.set_axis(rows.frame["run"].unique())
    what = "a total" if estimate in ("sum", "count") else "a point"
    repeats.check_pooled(rows, _numbered(rows.frame, ["series", "x"])[0], what, doubts=not per)
    if estimate not in ("last", "count"):
        long.doubt_missing(rows)
    repeats.count_once(rows, estimate)
    return runs


def latest(rows: Rows) -> None:
    known = rows.frame.dropna(subset="y")
    earlier = known.duplicated(["series", "x", "run"], keep="last")
    rows.drop(earlier.reindex(rows.frame.index, fill_value=False), "not a run's last row")


def estimated(rows: Rows, estimate: str, error: str, per: Sequence[str] = ()) -> pd.DataFrame:
    """One row for each series and x: `series, x, y, low, high, count, _runs`."""
    frame, account = rows.frame, rows.result.account
    numbers, places = _numbered(frame, ["series", "x"])
    runs = repeats.count_runs(rows, numbers, len(places))
    said, estimate = estimate, "mean" if estimate == "last" else estimate
    if per:
        numbers, frame = _numbered(frame, ["series", "x", "run"])
        frame["y"] = summarize(numbers, rows.frame["y"].to_numpy(), len(frame), estimate, "none")[
            "y"
        ]
        numbers, estimate = _numbered(frame, ["series", "x"])[0], "mean"
    found = summarize(numbers, frame["y"].to_numpy(), len(places), estimate, error)
    method = (
        f"the mean of each run's {said}" if per or said == "last" else f"the {said} of its rows"
    )
    spread = f", with `error: {error}`" if found["low"].notna().any() else ""
    account.method += [f"a point is {method}{spread}"] * bool(len(places) < len(rows.frame))
    if (endless := np.isinf(found["y"])).any():
        name = rows.named[0]
        rows.result.doubt(
            "infinite-values",
            f"the {said} of {name} is infinite at {endless.sum():,} points, which have no value",
            "Take `estimate: median`, or leave those rows out with "
            f"{keeping('isfinite({})', name)}.",
        )
    if said == "count":
        found["y"] = found["y"].fillna(0)
        rows.result.y = Column("count", None, "Count")
    return pd.concat([places, found.assign(y=found["y"].mask(endless), _runs=runs)], axis=1)


def points(rows: Rows, estimate: str, error: str, per: Sequence[str] = ()) -> pd.DataFrame:
    """All the steps, for points that stand alone. A curve takes more between them."""
    prepare(rows, estimate, per)
    if estimate == "last":
        latest(rows)
    rows.trace()
    return estimated(rows, estimate, error, per)


def bounded(rows: Rows, bounds: list[str]) -> pd.DataFrame:
    """As `points`, where each row is a point with its own interval: its ends, or its half width."""
    data, y, frame = rows.data, rows.result.y, rows.frame
    if (again := frame.duplicated(["series", "x"])).any() or rows.result.account.values > 1:
        raise FigflowError(
            f"bounds: it needs one `y` and one row for each point, and {again.sum():,} rows repeat "
            "a point. Keep them apart with `by` or `where`."
        )
    ends = []
    for name in (data.column(data.table_with(rows.named), each, "bounds") for each in bounds):
        own, scale = data.record(name), 1.0
        if own.unit and y.unit and own.base == y.base:
            scale = UNITS[own.unit].convert(1, UNITS[y.unit])
        elif own.unit or (y.unit and any(y.name in run.converted for run in data.runs)):
            raise FigflowError(
                f"bounds: '{name}' is not in the unit of '{y.name}'. State both in `units`."
            )
        ends.append(series.numbers(rows.column(name).to_frame(), name, "bounds") * scale)
    low, high = ends if ends[1:] else (frame["y"] - ends[0], frame["y"] + ends[0])
    if (low > high).any():
        raise FigflowError("bounds: an interval ends below its start. Write `bounds: [LOW, HIGH]`.")
    rows.trace()
    found = frame.assign(low=low, high=high, count=frame["y"].notna().astype(int))
    return found.sort_values(["series", "x"], ignore_index=True)
