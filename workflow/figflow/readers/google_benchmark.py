"""Google Benchmark's JSON: a table in which some rows only summarise the others."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from figflow.lazy import np
from figflow.readers import NO, SURE
from figflow.readers.table.delimited import Batch
from figflow.readers.table.roles import add_table
from figflow.readers.table.sources import open_table
from figflow.spec.reading import Reading
from figflow.tables.sink import Sink

FORMAT = "google-benchmark"
_FIELDS = ("run_name", "run_type", "aggregate_name", "error_occurred", "skipped")


def detect(path: Path, head: str) -> int:
    keys = ("benchmarks", "run_name", "run_type", "time_unit")
    return SURE if all(f'"{key}"' in head for key in keys) else NO


def read(path: Path, options: Reading, out: Sink) -> None:
    source = open_table(path, options, out)
    rows = {}
    for batch in source.batches():
        columns = dict(zip(source.names, batch.columns, strict=True))
        cells = {name: columns[name].to_pylist() for name in _FIELDS if name in columns}
        for at, line in enumerate(batch.lines):
            rows[line] = {name: cells[name][at] if name in cells else None for name in _FIELDS}
    repeated = {row["run_name"] for row in rows.values() if row["run_type"] == "iteration"}
    unwanted = []
    for line, row in rows.items():
        # With --benchmark_report_aggregates_only, the mean is all that there is.
        needed = row["aggregate_name"] == "mean" and row["run_name"] not in repeated
        failed = "true" in (row["error_occurred"], row["skipped"])
        if failed or (row["run_type"] == "aggregate" and not needed):
            out.drop(path, "the benchmark did not run" if failed else "aggregates of other rows", 1)
            unwanted.append(line)
    if unwanted:
        out.note(
            f"{path}: {len(unwanted):,} rows are aggregates or did not run, and were left out. "
            "`format: table` keeps them."
        )

    def measured() -> Iterator[Batch]:
        kept = (batch.where(~np.isin(batch.lines, unwanted)) for batch in source.batches())
        return (batch for batch in kept if len(batch.lines))

    add_table(replace(source, batches=measured), options, out)
