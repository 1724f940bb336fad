"""One large file to its first PDF, beside the pandas and matplotlib script that draws the same."""

from __future__ import annotations

import argparse
import ctypes
import gzip
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

ROOT = Path(__file__).parent.parent
SNAKEMAKE = [sys.executable, "-m", "snakemake", "figures"]
ENOUGH_S = 40  # of one file's runs, after which it is not repeated
CSV_ROW = "{step},{loss},{lr},{grad_norm}\n"
JSON_ROW = (
    '{"step": {step}, "epoch": {epoch}, "phase": "train", "loss": {loss}, "lr": {lr}, '
    '"grad_norm": {grad_norm}, "tokens_per_second": {tokens}}\n'
)
LOG_ROW = (
    "[{time}] INFO trainer: epoch {epoch} | step {step} | loss {loss} | lr {lr} | "
    "grad norm {grad_norm} | {tokens} tokens/s\n{remark}"
)
PATTERN = r"step (?P<step>\d+) \| loss (?P<loss>\S+) \| lr (?P<lr>\S+)"
LINE = "{kind: line, data: file, x: step, y: loss}"

SCRIPT = """
import json, re
import matplotlib.pyplot as plt
import pandas as pd
fig, ax = plt.subplots(figsize=(3.25, 2), layout="constrained")
%s
fig.savefig("script.pdf")
"""
PLOT = """
ax.plot(frame["step"], frame["loss"], linewidth=0.7)
ax.set(xlabel="Step", ylabel="Loss")
"""
READ_LOG = f"""
pattern, rows = re.compile(r"{PATTERN}"), []
with open("train.log") as file:
    for line in file:
        if found := pattern.search(line):
            rows.append((int(found["step"]), float(found["loss"]), float(found["lr"])))
frame = pd.DataFrame(rows, columns=["step", "loss", "lr"])
"""
PLOT_TRACE = """
with open("trace.json") as file:
    events = json.load(file)["traceEvents"]
zero = min(event["ts"] for event in events if event["ph"] == "X")
kernels = pd.DataFrame([event for event in events if event.get("cat") == "kernel"])
talk = pd.DataFrame([event for event in events if event["name"].startswith("gloo:")])
for row, spans in enumerate([kernels, talk]):
    bars = list(zip((spans["ts"] - zero) / 1e6, spans["dur"] / 1e6))
    ax.broken_barh(bars, (row, 0.8), color=f"C{row}", linewidth=0)
held = [event["args"] | {"ts": event["ts"]} for event in events if event["name"] == "[memory]"]
held = pd.DataFrame(held).query("`Device Type` == 1").sort_values("ts")
ax.twinx().step((held["ts"] - zero) / 1e6, held["Total Allocated"] / 2**30, "k", where="post")
"""


def training(row: str) -> Iterator[bytes]:
    """A made-up training log without end, 100,000 steps at a time."""
    random, steps = np.random.default_rng(0), np.arange(100_000)
    while True:
        columns = {
            "step": steps,
            "epoch": steps // 500_000,
            "time": (steps * 250 + 1_750_000_000_000).astype("datetime64[ms]"),
            "loss": (2 + 8 / np.sqrt(1 + steps / 1e4) + random.normal(0, 0.1, len(steps))).round(6),
            "lr": (3e-4 / np.sqrt(1 + steps / 1e6)).round(10),
            "grad_norm": random.lognormal(0, 0.3, len(steps)).round(4),
            "tokens": random.integers(40_000, 50_000, len(steps)),
            "remark": np.where(steps % 20, "", "WARNING loader: waited for the next batch\n"),
        }
        parts = re.split(r"\{(\w+)\}", row)
        parts[1::2] = [pa.array(columns[name]).cast(pa.string()) for name in parts[1::2]]
        yield "".join(pc.binary_join_element_wise(*parts, "").to_pylist()).encode()
        steps = steps + len(steps)


def write_csv(path: Path, scale: float) -> None:
    with path.open("wb") as file:
        file.write(re.sub("[{}]", "", CSV_ROW).encode())
        for _, rows in zip(range(max(round(100 * scale), 1)), training(CSV_ROW), strict=False):
            file.write(rows)


def write_lines(row: str) -> Callable[[Path, float], None]:
    def write(path: Path, scale: float) -> None:
        rows = training(row)
        with path.open("wb") as file:
            while file.tell() < 500e6 * scale:
                file.write(next(rows))

    return write


def write_trace(path: Path, scale: float) -> None:
    """The example's recorded trace of rank 0, repeated a quarter of a second later each time."""
    text = gzip.decompress((ROOT / "data/ranks/rank0.json.gz").read_bytes()).decode()
    head, opening, rest = text.partition('"traceEvents": [')
    events, closing, tail = rest.rpartition("]")
    parts = re.split(r'(?<="ts": )(\d+)', events)
    starts = np.array(parts[1::2], np.int64)
    with path.open("w") as file:
        file.write(head + opening)
        for copy in range(int(np.ceil(300e6 * scale / len(events)))):
            parts[1::2] = map(str, starts + copy * 250_000)
            file.write("," * bool(copy) + "".join(parts).replace("Step#", f"Step#{copy}"))
        file.write(closing + tail)


class Case(NamedTuple):
    work: str
    file: str
    write: Callable[[Path, float], None]
    script: str
    most_time: float | None  # as a share of the script's
    most_mb: float | None
    figure: str = LINE
    options: str = ""


CASES = {
    "csv": Case(
        "10 million rows of CSV to a line",
        "train.csv",
        write_csv,
        'frame = pd.read_csv("train.csv")' + PLOT,
        0.35,
        None,
    ),
    "jsonl": Case(
        "500 MB of JSON Lines to a line",
        "train.jsonl",
        write_lines(JSON_ROW),
        'frame = pd.read_json("train.jsonl", lines=True)' + PLOT,
        1,
        500,
    ),
    "log": Case(
        "500 MB of a log with a `pattern` to a line",
        "train.log",
        write_lines(LOG_ROW),
        READ_LOG + PLOT,
        1,
        500,
        options=f", pattern: '{PATTERN}'",
    ),
    "trace": Case(
        "A 300 MB profiler trace",
        "trace.json",
        write_trace,
        PLOT_TRACE,
        None,
        1000,
        "{kind: ranks, data: file}",
    ),
}


class Cost(NamedTuple):
    seconds: float
    cpu_s: float
    peak_mb: float  # resident, in the largest process


def measure(command: list[str], folder: Path) -> Cost:
    if sys.platform == "linux":  # adopt the jobs that outlive their parent, so that they count too
        ctypes.CDLL(None).prctl(36, 1, 0, 0, 0)  # PR_SET_CHILD_SUBREAPER
    with tempfile.TemporaryFile() as output:
        start = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, stdout=output, stderr=output)
        _, process.returncode, usage = os.wait4(process.pid, 0)
        seconds, usages = time.perf_counter() - start, [usage]
        with suppress(ChildProcessError):
            while True:
                usages.append(os.wait4(-1, 0)[2])
        if process.returncode:
            output.seek(0)
            sys.exit(f"{command} failed in {folder}:\n{output.read().decode()}")
    peak = max(each.ru_maxrss for each in usages) * (1 if sys.platform == "darwin" else 1024)
    return Cost(seconds, sum(each.ru_utime + each.ru_stime for each in usages), peak / 1e6)


def prepare(case: Case, folder: Path, scale: float) -> None:
    shutil.copytree(ROOT / "profiles", folder / "profiles")
    shutil.copy(ROOT / "Snakefile", folder)
    dataset = f"{{path: {case.file}{case.options}}}"
    (folder / "paper.yaml").write_text(
        f"datasets:\n  file: {dataset}\nfigures:\n  plot: {case.figure}\n"
    )
    (folder / "script.py").write_text(SCRIPT % case.script)
    case.write(folder / case.file, scale)


def compare(case: Case, folder: Path, repeats: int) -> list[Cost]:
    """The build's cost and the script's. They alternate, so that both meet the same machine."""
    pairs: list[tuple[Cost, Cost]] = []
    while len(pairs) < repeats and sum(a.seconds + b.seconds for a, b in pairs) < ENOUGH_S:
        for name in ("build", "figures", ".snakemake"):
            shutil.rmtree(folder / name, ignore_errors=True)
        script = measure([sys.executable, "script.py"], folder)
        pairs.append((measure(SNAKEMAKE, folder), script))
    costs = [list(zip(*side, strict=True)) for side in zip(*pairs, strict=True)]
    return [Cost(statistics.median(s), statistics.median(cpu), max(mb)) for s, cpu, mb in costs]


def row(work: str, measured: str, value: float, unit: str, target: float) -> None:
    met = "yes" if value <= target else "**no**"
    print(f"| {work} | {measured} | {value:.3g}{unit} | ≤ {target:g}{unit} | {met} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=CASES, default=CASES)
    parser.add_argument("--repeats", type=int, default=3, help="runs of which the median counts")
    parser.add_argument(
        "--scale", type=float, default=1, help="of each file; the targets are for 1"
    )
    args = parser.parse_args()
    for case in map(CASES.__getitem__, args.only):
        with tempfile.TemporaryDirectory(prefix="figflow-benchmarks-") as folder:
            prepare(case, Path(folder), args.scale)
            own, script = compare(case, Path(folder), args.repeats)
        work = case.work + f", at {args.scale:g} of its size" * (args.scale != 1)
        times = "; script ".join(
            f"{c.seconds:.1f} s ({c.cpu_s:.1f} s of CPU)" for c in (own, script)
        )
        if case.most_time:
            row(work, times, own.seconds / script.seconds, "x", case.most_time)
            work, times = "Its largest stage", ""
        if case.most_mb:
            measured = f"{times}; " * bool(times) + f"the script's peak {script.peak_mb:,.0f} MB"
            row(work, measured, own.peak_mb, " MB", case.most_mb)


if __name__ == "__main__":
    main()
