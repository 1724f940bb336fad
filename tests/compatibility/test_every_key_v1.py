"""The paper in every-key-v1/ still builds, to values that follow from its made-up data by hand."""

import shutil
from pathlib import Path

import pandas as pd
import pytest
from pypdf import PdfReader
from pytest import approx

from papers import Paper

MIB, GIB = 2**20, 2**30
COLUMNS = {
    "alloc-sizes": "series size_bytes count fraction cumulative_bytes",
    "bar": "series x y low high count",
    "stack": "series x y low high count bottom",
    "box": "series x part y q1 q3 low high count panel",
    "breakdown": "series group x y total low high status",
    "cdf": "series value fraction",
    "heatmap": "x y value count",
    "layers": "series step module phase bytes highlight",
    "line": "series x y low high",
    "mem-summary": "series measure bytes start_s end_s fallback",
    "memmap": "series device region address size_bytes used",
    "allocator": "series time_s bytes panel",
    "memory": "series job lane state start_s end_s time_s bytes top_bytes panel",
    "ranks": "series rank start_steps end_steps name layer batches bytes",
    "activity": "series rank start_steps end_steps busy_share",
    "scatter": "series x y",
    "shards": "series rank layer shard shards batches bytes time_steps",
    "sweep": "series x y low high status",
    "simulated": "series job lane state start_s end_s",
    "script": "series x y",
}
# figure, rows, column, values
VALUES = [
    ("alloc-sizes", "count > 0", "cumulative_bytes", [4 * MIB, 12 * MIB, 24 * MIB]),
    ("bar", "x == 2", "y", [1, 0.5]),
    ("bar", "x == 2", "high", [3.2, 1.6]),
    ("stack", "series == 'wait_ms'", "bottom", [2 * 14 * 7 / 3, 14 * 7 / 3]),
    ("box", "part == 'outlier' and series == 'old'", "y", [3.2] * 3),
    ("breakdown", "group == 'small' and x == '4000000000'", "y", [30, 50, 60, 15]),
    ("heatmap", "y == 'new'", "value", [1, 2, 4]),
    ("layers", "highlight == '*.conv'", "bytes", [2 * MIB, 4 * MIB, 6 * MIB, 8 * MIB]),
    ("line", "series == 'old'", "y", [1, 2, 4]),
    ("mem-summary", "measure == 'peak'", "bytes", [2000, 4000, 6000]),
    ("memmap", "used", "size_bytes", [4 * MIB, 8 * MIB]),
    ("last-map", "not used", "size_bytes", [12 * MIB, 16 * MIB]),
    ("allocator", "series == 'average'", "bytes", [(4 + 12 + 24 + 16) / 4 * MIB] * 2),
    ("allocator", "series == 'oom'", "time_s", [3.5]),
    ("memory", "state == 'queued'", "start_s", [0.1, 1.3]),
    ("ranks", "rank == 0 and name == 'forward'", "end_steps", [2.5, 4.5]),
    ("scatter", "series == 'old'", "x", [0, 60, 120, 86400]),
    ("scatter", "series == 'old'", "y", [1e8, 3e8, 2e8, 2e8]),
    ("shards", "series == 'optimizer'", "bytes", [1.5 * GIB] * 4),
    ("sweep", "series == 'small' and status == 'ok'", "y", [1.5, 1.1, 1]),
    ("sweep", "status == 'thrashing'", "x", [2e9, 4e9]),
    ("simulated", "state == 'running'", "end_s", [60, 120, 120, 300]),
    ("readers", "panel == 'line-1'", "y", [0.0015, 0.0025, 0.0035]),
    ("readers", "panel == 'line-2'", "x", [0, 1, 2, 4]),
    ("readers", "panel == 'line-3'", "x", [0, 0.5, 1, 1.5] * 2),
    ("readers", "panel == 'line-4'", "y", [100, 250, 150]),
    ("readers", "panel == 'line-5'", "y", [1, 2, 3]),
    ("readers", "panel == 'line-6'", "x", [0, 120, 86400]),
    ("script", "x == 0", "y", [2 * 4000]),
]


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("compatibility") / "paper"
    paper = Paper(shutil.copytree(Path(__file__).parent / "every-key-v1", folder))
    paper.run(*(job for job in paper.plan().jobs if job[0] in ("draw", "numbers", "table")))
    return paper / "out"


def rows(path):
    lines = path.read_text(encoding="utf-8").splitlines()
    return [line.removesuffix(r" \\").split(" & ") for line in lines if " & " in line]


# One test, so that parallel test processes do not each build the paper.
def test_it_builds_to_the_same_columns_and_values(out):
    tables = {path.stem: pd.read_csv(path) for path in out.glob("*.csv")}
    pages = {name: PdfReader(out / f"{name}.pdf").pages[0] for name in tables}
    assert len(tables) >= 29
    for name, columns in COLUMNS.items():
        assert set(columns.split()) <= set(tables[name]), name
    for name, chosen, column, values in VALUES:
        assert list(tables[name].query(chosen)[column]) == approx(values), (name, chosen)

    # The meter ticks as the server admits, on a clock that is an hour and three seconds ahead.
    server, client, meter = (list(own["x"]) for _, own in tables["clocks"].groupby("panel"))
    assert client == approx([0, 1, 2])
    assert meter == approx(server, abs=0.01)
    assert server == approx(client, abs=0.12)

    size_pt = [float(side) for side in pages["cdf"].mediabox[2:]]
    assert size_pt == approx([0.75 * 3.3 * 72, 4 / 2.54 * 72], abs=0.1)
    for name, words in {
        "cdf": ["Tweaked", "Completion", "FIFO", "JCT (ms)"],
        "memory": ["#1: net_8", "Last job", "Memory (kB)", "Time (ms)"],
        "simulated": ["modelled", "Time (min)"],
        "scatter": ["(GB)", "(h)"],
        "sweep": ["Made up", "Budget (GB)"],
        "script": ["Tweaked"],
    }.items():
        text = pages[name].extract_text()
        assert [word for word in words if word not in text] == [], name

    numbers = (out / "numbers.tex").read_text(encoding="utf-8")
    for name, value in {"speedup": "2.0", "saving": 50, "jobs": 3, "peak": 24}.items():
        assert f"{{\\{name}}}{{{value}}}" in numbers
    assert r"{\slowdown}{1.50}" in numbers
    assert rows(out / "completion.tex") == [
        ["Policy", "Jobs", "Mean (s)", "Speed-up", "Saving"],
        ["srtf", "3", "1.0", "2.0", "50"],
        ["FIFO", "3", "2.0", "1.0", "0"],
    ]
    assert rows(out / "points.tex")[1:] == [["small", "1.50"], ["large", "3.50"]]
    assert rows(out / "sizes.tex")[1:] == [["Old", "44", "256"], ["new", "22", "128"]]
