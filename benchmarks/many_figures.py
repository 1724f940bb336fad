"""Many figures from nothing, beside the one pandas and matplotlib script that draws them all."""

from __future__ import annotations

import argparse
import json
import shutil
import statistics
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from large_files import ROOT, SNAKEMAKE, measure, row

TARGET = 1.5
KINDS = (
    {"kind": "line", "x": "step", "y": "loss", "by": "system"},
    {"kind": "bar", "x": "model", "y": "latency_s", "by": "system"},
    {"kind": "cdf", "x": "latency_s", "by": "system"},
    {"kind": "scatter", "x": "latency_s", "y": "loss", "by": "system"},
)
SCRIPT = """
import sys
import matplotlib.pyplot as plt
import pandas as pd

plt.rcParams.update({"font.size": 8, "font.family": "STIXGeneral", "pdf.fonttype": 42})
for n in range(int(sys.argv[1])):
    frame = pd.read_csv(f"data/{n}.csv")
    fig, ax = plt.subplots(figsize=(3.25, 2), layout="constrained")
    for place, (name, rows) in enumerate(frame.groupby("system")):
        if n % 4 == 0:
            ax.plot(rows["step"], rows["loss"], label=name)
            ax.set(xlabel="Step", ylabel="Loss")
        elif n % 4 == 1:
            bars = rows.groupby("model")["latency_s"].agg(["mean", "std"])
            x = [each + (place - 1) / 4 for each in range(len(bars))]
            ax.bar(x, bars["mean"], 1 / 4, yerr=bars["std"], label=name)
            ax.set_xticks(range(len(bars)), bars.index)
            ax.set(xlabel="Model", ylabel="Latency (s)")
        elif n % 4 == 2:
            ax.ecdf(rows["latency_s"], label=name)
            ax.set(xlabel="Latency (s)", ylabel="CDF")
        else:
            ax.scatter(rows["latency_s"], rows["loss"], s=10, label=name)
            ax.set(xlabel="Latency (s)", ylabel="Loss")
    fig.legend(loc="outside upper center", ncols=3, frameon=False)
    fig.savefig(f"drawn/{n}.pdf")
    plt.close(fig)
"""


def write(folder: Path, count: int) -> None:
    """A paper whose figures each have a file of their own: 600 made-up rows."""
    shutil.copytree(ROOT / "profiles", folder / "profiles")
    shutil.copy(ROOT / "Snakefile", folder)
    for name in ("data", "drawn"):
        (folder / name).mkdir()
    random, steps = np.random.default_rng(0), np.tile(np.arange(200), 3)
    for n in range(count):
        rows = {
            "system": np.repeat(["base", "tuned", "ours"], 200),
            "model": np.resize(["bert", "gpt", "resnet", "vit"], 600),
            "step": steps,
            "loss": (random.uniform(1, 9) / np.sqrt(1 + steps / 20) + random.random(600) / 9),
            "latency_s": random.lognormal(random.uniform(0, 3), 0.3, 600),
        }
        columns = [value for key, value in KINDS[n % 4].items() if key != "kind"]
        pd.DataFrame(rows)[columns].round(4).to_csv(folder / f"data/{n}.csv", index=False)
    settings = {
        "datasets": {f"d{n}": f"data/{n}.csv" for n in range(count)},
        "figures": {f"f{n}": KINDS[n % 4] | {"data": f"d{n}"} for n in range(count)},
    }
    (folder / "paper.yaml").write_text(json.dumps(settings))
    (folder / "script.py").write_text(SCRIPT)


def compare(count: int = 200, repeats: int = 3) -> None:
    """Print the row. The build and the script alternate, so that both meet the same machine."""
    with tempfile.TemporaryDirectory(prefix="figflow-benchmarks-") as name:
        write(folder := Path(name), count)
        pairs = []
        for _ in range(repeats):
            for cache in ("build", "figures", ".snakemake"):
                shutil.rmtree(folder / cache, ignore_errors=True)
            script = measure([sys.executable, "script.py", str(count)], folder)
            pairs.append((*measure(SNAKEMAKE, folder)[:2], *script[:2]))
        assert len(list(folder.glob("figures/*.pdf"))) == len(list(folder.glob("drawn/*"))) == count
    own, own_cpu, theirs, their_cpu = map(statistics.median, zip(*pairs, strict=True))
    times = (
        f"{own:.1f} s ({own_cpu:.1f} s of CPU); script {theirs:.1f} s ({their_cpu:.1f} s of CPU)"
    )
    row(f"{count} figures from nothing", times, own / theirs, "x", TARGET)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--figures", type=int, default=200, help="the target is for 200")
    parser.add_argument("--repeats", type=int, default=3, help="runs of which the median counts")
    args = parser.parse_args()
    compare(args.figures, args.repeats)
