"""Thousands of small runs, a CSV each, beside the script that draws the same figure."""

from __future__ import annotations

import itertools
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from speed import Bench

POLICIES, STEPS = ("fifo", "fair", "srtf", "ours"), 100
PAPER = """
datasets: {runs: "runs/{policy}/seed{seed}.csv"}
figures:
  loss: {kind: line, data: runs, x: step, y: loss, by: policy, error: sd}
"""
SCRIPT = """\
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd

files = sorted(Path("runs").glob("*/seed*.csv"))
runs = pd.concat(pd.read_csv(path).assign(policy=path.parent.name) for path in files)
figure, ax = plt.subplots(figsize=(3.25, 2), layout="constrained")
for policy, rows in runs.groupby("policy"):
    loss = rows.groupby("step")["loss"].agg(["mean", "std"])
    ax.plot(loss.index, loss["mean"], label=policy)
    ax.fill_between(loss.index, loss["mean"] - loss["std"], loss["mean"] + loss["std"], alpha=0.2)
ax.set(xlabel="Step", ylabel="Loss")
ax.legend()
figure.savefig("loss.pdf")
"""


def write_run(paper: Path, number: int, seed: int) -> None:
    """Made-up curves."""
    random, (run, policy) = np.random.default_rng(seed), divmod(number, len(POLICIES))
    loss = (4 + policy) / np.sqrt(np.arange(1, STEPS + 1)) * random.lognormal(0, 0.1, STEPS)
    rows = zip(range(STEPS), loss, np.exp(-loss), random.normal(250, 9, STEPS), strict=True)
    path = paper / f"runs/{POLICIES[policy]}/seed{run}.csv"
    path.parent.mkdir(parents=True, exist_ok=True)
    lines = (f"{step},{loss},{accuracy:.4f},{ms:.2f}\n" for step, loss, accuracy, ms in rows)
    path.write_text("step,loss,accuracy,step_ms\n" + "".join(lines))


def measure(bench: Bench) -> None:
    for count, target in ((100, 3), (2000, 3), (10_000, 2)):
        paper = bench.paper(f"files-{count}", PAPER)
        (paper / "plot.py").write_text(SCRIPT)
        for number in range(count):
            write_run(paper, number, number)
        work = f"{count:,} small files to a first PDF"
        bench.against_script(work, paper, [sys.executable, "plot.py"], target)
    paper, seeds = bench.folder / "files-2000", itertools.count(10_000)
    bench.against_empty("Nothing to do, 2,000 files", paper, 1.5)
    bench.against_empty(
        "One of 2,000 files changes", paper, 3, lambda: write_run(paper, 7, next(seeds))
    )
