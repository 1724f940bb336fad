"""One value and its interval from repeated measurements."""

from __future__ import annotations

from typing import Any

from figflow.errors import listing
from figflow.lazy import np, pd
from figflow.tables.long import Rows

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
    if error == "ci":
        blocks = (samples[n : n + _BLOCK] for n in range(0, len(samples), _BLOCK))
        low, high = np.hstack([central(resampled(block, estimate)) for block in blocks])
        return np.minimum(low, middle), np.maximum(high, middle)
    spread = samples.std(axis=1, ddof=1) / (samples.shape[1] ** 0.5 if error == "se" else 1)
    return middle - spread, middle + spread


def summarize(points: Any, values: Any, count: int, estimate: str, error: str) -> pd.DataFrame:
    """`y`, `low`, `high` and `count` for points 0 to `count` - 1, given each value's point.

    A point with no value has no `y`, and one with a single value has no interval.
    """
    known = np.isfinite(values)
    points, values = points[known], values[known]
    values = values[np.lexsort((values, points))]
    sizes = np.bincount(points, minlength=count)
    starts = sizes.cumsum() - sizes
    y, low, high = np.full((3, count), np.nan)
    for size in np.unique(sizes[sizes > 0]):
        alike = np.flatnonzero(sizes == size)
        samples = values[starts[alike, None] + np.arange(size)]
        y[alike] = middle = getattr(np, estimate)(samples, axis=1)
        if size > 1 and error != "none" and estimate in ("mean", "median"):
            low[alike], high[alike] = _interval(samples, middle, estimate, error)
    return pd.DataFrame({"y": y, "low": low, "high": high, "count": sizes})


def points(rows: Rows, estimate: str, error: str) -> pd.DataFrame:
    """One row for each series and x: `series, x, y, low, high, count`."""
    grouped = rows.frame.groupby(["series", "x"], observed=True)
    numbers, places = grouped.ngroup().to_numpy(), grouped.size().index.to_frame(index=False)
    found = summarize(numbers, rows.frame["y"].to_numpy(), len(places), estimate, error)
    if len(places) < len(numbers):
        others = rows.others.loc[rows.frame.index]
        mixed = [c for c in others if others[c].groupby(numbers).nunique(dropna=False).max() > 1]
        if mixed:
            rows.result.notes.append(
                f"a point pools rows that differ in {listing(mixed)}; "
                "`by` or `where` keeps them apart"
            )
    return pd.concat([places, found], axis=1)
