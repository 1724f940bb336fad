"""`figflow inspect PATH`."""

from __future__ import annotations

import argparse
import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from figflow.tables.run import Run

HELP = "Say what a file or a run folder holds."
MOST_JOBS = 200


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", type=Path, metavar="PATH")
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def run(args: argparse.Namespace) -> int:
    from figflow.api.opening import opened

    with opened(args.path) as found:
        facts = summary(found)
        if args.json:
            print(json.dumps(facts, indent=2))
        else:
            _print(found, facts)
    return 0


def summary(run: Run) -> dict[str, Any]:
    from figflow.memory import devices, layers, ranks
    from figflow.memory.levels import levels
    from figflow.tables.events import Events
    from figflow.tables.selection import Selection

    facts: dict[str, Any] = {"format": run.facts["format"]}
    if run.index["extent_s"]:
        facts["length_s"] = run.index["extent_s"][1] - run.index["extent_s"][0]
    if len(run.jobs):
        facts["jobs"] = len(run.jobs)
        if run.jobs["jct_s"].notna().any():
            facts["mean_jct_s"] = float(run.jobs["jct_s"].mean())
            facts["unfinished_jobs"] = int(run.jobs["finished_s"].isna().sum())
    if "memory" in run.tables:
        data, by = devices.apart(Selection([run]), [])
        curves = levels(Events(data, run, "memory", by, data.window(run)))
        on_host = all(map(devices.is_host, data.values("device", "memory")))
        if curves:
            key = "peak_cpu_bytes" if on_host else "peak_bytes"
            facts[key] = max(curve.peak for curve in curves.values())
    elif "layers" in run.tables and run.facts.get("provenance", {}).get("kind") != "cpu":
        facts["peak_bytes"] = int(run.table("layers")["allocated_bytes"].max())
    for clock in run.index["clocks"][1:2]:
        facts["clock_offset_s"] = clock["offset_s"]
        facts["clock_uncertainty_s"] = clock["uncertainty_s"]
    for table, module in (("layers", layers), ("ranks", ranks)):
        if table in run.tables:
            facts[table] = module.summary(run)
    tables = [name for name in run.tables if name != "events"]
    facts["tables"] = {
        name: {
            "rows": sum(part["rows"] for part in run.parts(name)),
            "columns": run.own_columns(name),
        }
        for name in tables
    }
    absent = [why for table, why in run.facts.get("absent", {}).items() if table not in run.tables]
    return facts | {"notes": list(dict.fromkeys(run.index["notes"] + absent))}


def _print(run: Run, facts: dict[str, Any]) -> None:
    from figflow.clocks.alignment import describe_clocks
    from figstyle.units import format_bytes

    lines = [("format", facts["format"])]
    if "length_s" in facts:
        lines.append(("length", f"{facts['length_s']:.3f} {run.facts.get('time_unit', 's')}"))
    lines += [("clocks", line) for line in describe_clocks(run.index["clocks"])]
    if "jobs" in facts:
        mean = f", mean JCT {facts['mean_jct_s']:.4f} s" if "mean_jct_s" in facts else ""
        lines.append(("jobs", f"{facts['jobs']}{mean}"))
    for key, where in (("peak_bytes", "GPU"), ("peak_cpu_bytes", "CPU")):
        if key in facts:
            lines.append(
                ("peak", f"{format_bytes(facts[key])} on one {where} ({facts[key]:,} bytes)")
            )
    for name in ("layers", "ranks"):
        whole = dict(facts.get(name, {}))
        for values in (each for each in (whole, *whole.pop("ranks", [])) if each):
            lines.append((name, ", ".join(f"{k} {_short(v)}" for k, v in values.items())))
    for name, table in facts["tables"].items():
        lines.append(("table", f"{name}, {table['rows']:,} rows: {', '.join(table['columns'])}"))
    for name, text in lines + [("note", note) for note in facts["notes"]]:
        print(f"{name:<7}{text}")
    if "spans" in run.tables:
        _print_jobs(run)


def _short(value: Any) -> str:
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def _print_jobs(run: Run) -> None:
    spans = run.table("spans")
    running = spans[spans["state"] == "running"].groupby("job")
    jobs = run.jobs.assign(
        first_ran_s=run.jobs["job"].map(running["start_s"].min()),
        turns=run.jobs["job"].map(running.size()).fillna(0).astype(int),
    )
    wanted = ("job", "model", "queued_s", "first_ran_s", "finished_s", "jct_s", "turns")
    shown = jobs[[name for name in wanted if name in jobs]].head(MOST_JOBS)
    print("\nSeconds from time zero, as `window` counts them:")
    print(shown.to_string(index=False, na_rep="-", float_format="{:.3f}".format))
    if len(jobs) > MOST_JOBS:
        print(f"and {len(jobs) - MOST_JOBS:,} more")
