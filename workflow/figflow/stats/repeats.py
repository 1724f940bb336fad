"""Which rows are one run, and whether the rows of a point are repeats of one measurement."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from figflow.errors import listing, setting
from figflow.lazy import np, pd
from figflow.tables.long import Rows

_REPEAT = re.compile(
    r"(.*_)?(seed|run|trial|rep|repeat|repetition|replica|fold|attempt)(_(id|idx|index|number))?"
)
# Columns that differ between repeats as a matter of course.
_INCIDENTAL = re.compile(
    r"(.*_)?(status|message|job|name|id|uuid|index|idx|line|file|date|timestamp|input"
    r"|step|iteration|iter|epoch|request)"
)
_SETTINGS = ("batch_size", "ratio", "budget_bytes", "device", "rank")
_USUALLY_SET = re.compile(
    r"(num_|n_?)?(gpu|node|device|thread|worker|rank|replica)s|gpu_(count|num)|world_size"
    r"|(.*_)?(batch_size|parallel(_size)?)|[tpde]p(_size)?|concurrency|request_rate|bsz?"
    r"|(.*_)?(seq|sequence|prompt|input|output|context)_?len(gth)?"
)
_FEW = 12  # values of a setting
_RECURRING = 2  # at how many points a value of a setting occurs, on average
_QUANTILES = 50  # fewer values might rise in equal steps by chance


def run_columns(rows: Rows) -> list[str]:
    """A seed that is logged in two files is still one run."""
    own = [name for name in rows.table if _REPEAT.fullmatch(name)]
    return list(dict.fromkeys([c for c in rows.data.run_columns() if c != "file" or not own] + own))


def number_runs(rows: Rows, per: Sequence[str] = ()) -> list[str]:
    """Give each row the number of its `run`. Returns the columns that tell runs apart."""
    table = rows.data.table_with(rows.named)
    columns = [rows.data.column(table, name, "per") for name in per] or run_columns(rows)
    rows.named += columns if per else []
    keys = [rows.column(name) for name in columns]
    runs = rows.frame.groupby(keys, sort=False, dropna=False).ngroup() if keys else 0
    rows.frame = rows.frame.assign(run=runs)
    return columns


def count_once(rows: Rows, estimate: str) -> None:
    """A run's own result, written on each of its rows, is one measurement and not many."""
    known = rows.frame.dropna(subset="y")
    if known["run"].nunique() < 2:
        return
    again = known.duplicated(["series", "x", "run"])
    if not again.any() or not again.equals(known.duplicated(["series", "x", "run", "y"])):
        return
    name = rows.named[0]
    if estimate not in ("sum", "count"):
        rows.drop(again.reindex(rows.frame.index, fill_value=False), f"repeats of one run's {name}")
    elif estimate == "sum" and not known["y"].isin([0, 1]).all():
        rows.result.doubt(
            "repeated-values",
            f"{name} has one value in each run, and the sum counts it on every row",
            "If it is the run's own total, `estimate: mean` counts it once.",
        )


def _is_setting(values: pd.Series, points: Any) -> bool:
    """Whether a column was chosen rather than measured, given that it differs within a point."""
    distinct = values.nunique()
    if not pd.api.types.is_numeric_dtype(values) or pd.api.types.is_bool_dtype(values):
        return bool(distinct <= _FEW and (distinct < len(values) or len(values) <= 4))
    if _USUALLY_SET.fullmatch(str(values.name)) and len(values) <= _FEW * (points.max() + 1):
        return bool(distinct <= _FEW)  # among many rows, it is each job's own
    counter = values.min() in (0, 1) and values.max() - values.min() == distinct - 1
    cells = values.groupby(points).value_counts()
    everywhere = len(cells) == distinct * (points.max() + 1)
    # A grid may have holes, as where memory ran out. Each of its cells has as many repeats.
    gridded = cells.nunique() == 1 and len(cells) >= _RECURRING * distinct
    return bool(distinct <= _FEW and points.max() > 0 and (everywhere or gridded) and not counter)


def check_pooled(rows: Rows, points: Any, what: str = "a point", *, doubts: bool = True) -> None:
    """`points` numbers each row's point. Repeats are pooled on purpose, and settings seldom are."""
    if len(points) == points.max(initial=-1) + 1:
        return
    paths, suspect = rows.data.run_columns(), []
    for name in (name for name in rows.table if name not in rows.named and name[0] != "_"):
        known = name in (*paths, *_SETTINGS) or _REPEAT.fullmatch(name)
        values = rows.column(name)
        if not known and values.head(1000).nunique() > _FEW:
            continue
        if values.groupby(points).nunique().max() > 1 and (known or _is_setting(values, points)):
            rows.result.account.pooled.append(name)
            harmless = name == "file" or (name not in paths and _INCIDENTAL.fullmatch(name))
            suspect += [] if harmless or _REPEAT.fullmatch(name) else [name]
    # A run's date or host comes with the run.
    if "run" in rows.frame and not set(suspect) & set(paths) and rows.frame["run"].nunique() > 1:
        runs = rows.frame["run"]
        suspect = [c for c in suspect if c in _SETTINGS or not _names_runs(rows.column(c), runs)]
    if suspect and doubts:
        apart = [*(column.name for column in rows.result.by), *suspect]
        other = {
            "a point": f", or average over them with {setting('per', suspect)}",
            "a total": ", or write `waive: {pooled-rows: they are parts of one whole}`",
        }
        rows.result.doubt(
            "pooled-rows",
            f"{what} pools rows that differ in {listing(suspect)}",
            f"Keep them apart with {setting('by', apart)}, choose with `where`"
            f"{other.get(what, '')}.",
        )


def check_ready_cdf(rows: Rows) -> None:
    """Values that rise in equal steps are ranks, and those at one `x` are a riser, not repeats."""
    for _, own in rows.frame.groupby("series", observed=True):
        if len(own) < _QUANTILES or not own["y"].head(_QUANTILES).is_unique:
            continue
        own = own[np.isfinite(own["y"])].sort_values("y")
        steps, tied = np.diff(own["y"]), own["x"].value_counts().nunique() > 1
        if tied and own["x"].is_monotonic_increasing and np.allclose(steps, steps[0], 0.01, 0):
            rows.result.doubt(
                "pooled-rows",
                f"{rows.named[0]} looks like a ready CDF, and its rows at one x are averaged",
                f"Write `along: {rows.named[0]}` to go through every row.",
            )
            return


def _names_runs(values: pd.Series, runs: pd.Series) -> bool:
    return bool(values.groupby(runs).nunique().max() == 1 and values.nunique() == runs.nunique())


def count_runs(rows: Rows, points: Any, count: int) -> Any:
    """How many runs have a value at each point."""
    pairs = pd.DataFrame({"point": points, "run": rows.frame["run"].to_numpy()})
    pairs = pairs[rows.frame["y"].notna().to_numpy()].drop_duplicates()
    runs = np.bincount(pairs["point"], minlength=count)
    if runs.any():
        rows.result.account.runs = int(runs[runs > 0].min()), int(runs.max())
    return runs


def check_samples(rows: Rows, what: str, *, doubts: bool = True, traced: bool = True) -> None:
    """For a kind that shows all of each sample: its runs, and what it pools."""
    number_runs(rows)
    points = rows.frame.groupby(["series", "x"], observed=True).ngroup().to_numpy()
    count_runs(rows, points, points.max() + 1)
    check_pooled(rows, points, what, doubts=doubts)
    if traced:
        rows.trace()
