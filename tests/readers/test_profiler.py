import json

import pytest

from ingested import ingested
from places import DATA, PUBLIC, TRUTH, needs_public


def test_peaks_equal_the_allocators_counters():
    tables = ingested(DATA / "ranks").tables
    for rank in (0, 1):
        truth = json.loads((TRUTH / "ranks" / f"rank{rank}.json").read_text())
        memory = tables["memory"].query(f"rank == {rank} and device == 'cuda:0'")
        level = memory.sort_values("time", kind="stable").change_bytes.cumsum()
        assert level.max() == truth["allocated_bytes.all.peak"]
    assert (tables["ranks"].name == "gloo:all_reduce").sum() == 20
    assert list(tables["iterations"].iteration) == [0, 1, 0, 1]


def test_a_cpu_trace_gives_its_outermost_operators(tmp_path):
    spans = [("inner", 2, 1), ("ProfilerStep#1", 0, 20), ("outer", 1, 5), ("next", 6, 2)]
    events = [{"ph": "X", "cat": "Operator", "name": n, "ts": t, "dur": d} for n, t, d in spans]
    (tmp_path / "t.json").write_text(json.dumps({"traceEvents": events}))
    got = ingested(tmp_path / "t.json")
    assert list(got.tables["ranks"].name) == ["outer", "next"]
    assert list(got.tables["ranks"].end) == [6000, 8000]
    assert "profile_memory" in got.facts["absent"]["memory"]


@needs_public
@pytest.mark.parametrize(
    ("name", "collectives", "steps", "changes"),
    [
        ("hta_2rank", 20, 4, 0),
        ("hta_nccl_args.json.gz", 21, 3, 0),
        ("hta_amd_mi250.json.gz", 0, 2, 0),
        ("kineto_2021_resnet50_memory.pt.trace.json.gz", 0, 6, 10980),
    ],
)
def test_public_traces(name, collectives, steps, changes):
    tables = ingested(PUBLIC / "profiler" / name).tables
    assert (tables["ranks"].activity == "communication").sum() == collectives
    assert (len(tables["iterations"]), len(tables.get("memory", []))) == (steps, changes)
