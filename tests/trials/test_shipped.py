"""The GPU recordings in data/trials, against the allocator's counters and other recordings."""

import json
import re

import pandas as pd
import pytest
import yaml

from figflow.spec.trials import Trial
from figflow.trials import status, store
from ingested import ingested
from places import DATA, ROOT, TRUTH
from recorded import PARTS, check_layers, check_memory, check_sharing, check_sweep, texts

# The sweeps used expandable segments, which are reserved in pages of this size.
PAGE_BYTES = 20 * 2**20


@pytest.fixture(autouse=True)
def in_the_example_paper(monkeypatch):
    monkeypatch.chdir(ROOT)


def folders(name):
    return list(store.recorded(name, take=1).values())


def test_the_example_paper_has_nothing_left_to_measure():
    for name, entry in yaml.safe_load((ROOT / "paper.yaml").read_text())["trials"].items():
        sentences = status.sentences(name, Trial(**entry).model_dump(mode="json"))
        assert [sentence for sentence in sentences if "out of memory" not in sentence] == []


@pytest.mark.parametrize(("name", "failures"), [("budget-ratios", 4), ("batch-sizes", 2)])
def test_every_step_kept_under_its_cap(name, failures):
    table = check_sweep(folders(name), PAGE_BYTES)
    assert (table["status"] == "oom").sum() == failures
    steps = table.query("status == 'ok'")
    assert (steps[PARTS].sum(axis=1) / steps["time_ms"]).median() > 0.98


def test_baselines_peak_where_torchvisions_models_did():
    theirs = pd.read_csv(DATA / "sweep/trials.csv").query("kind == 'baseline'")
    theirs = theirs.groupby(["model", "batch_size"])["peak_bytes"].max()
    ours = check_sweep(folders("budget-ratios"), PAGE_BYTES).query("kind == 'baseline'")
    for row in ours.itertuples():
        assert row.peak_bytes == pytest.approx(theirs[row.model, row.batch_size], rel=0.03)


def test_memory_over_time_reaches_the_allocators_peak_to_the_byte():
    peaks = {store.load(f)["values"]["model"]: check_memory(f) for f in folders("single-jobs")}
    for model in ("resnet50", "resnet101", "resnet152"):
        truth = json.loads((TRUTH / f"snapshots/{model}_75.json").read_text())
        assert peaks[model] == pytest.approx(truth["requested_bytes.all.peak"], rel=0.01)


def test_layer_traces_agree_with_fairscales_tracker():
    ours = check_layers(folders("layer-modes"))["plain"].query("is_forward")
    truth = json.loads((TRUTH / "layers/resnet50_64.json").read_text())
    made = sum(event["memory_activations"] for event in ours["event"])
    assert made == truth["total_activation_allocations"]
    assert ours["allocated"].max() == pytest.approx(truth["max_memory_allocated"], rel=0.02)


def test_each_policy_replayed_the_whole_trace():
    assert len(folders("replay")) == 4
    check_sharing(folders("replay"), DATA / "sharing/trace.csv")


def test_each_ranks_trace_reaches_its_allocators_peak():
    (folder,) = folders("two-ranks")
    memory = ingested(folder).tables["memory"].query("device == 'cuda:0'")
    for rank, counters in enumerate(store.load(folder)["counters"]):
        level = memory.loc[memory["rank"] == rank, "change_bytes"].cumsum()
        assert level.max() == counters["peak_allocated_bytes"]


def test_no_recording_names_its_machine():
    for path, text in texts(DATA / "trials"):
        if path.name != "alloc.output.xz":
            assert not re.search(r"(?<![\w.:/])/\w+/\w+/|host_?name", text), path
