import pandas as pd
import pytest

from figflow.errors import FigflowError
from ingested import ingested
from places import DATA, PUBLIC, needs_public

FOLDER = PUBLIC / "nvidia-smi"


def test_changes_add_up_to_each_sample():
    path = DATA / "sharing" / "fifo" / "nvidia-smi.csv"
    mebibytes = pd.read_csv(path).iloc[:, 4].str.split().str[0].astype(int)
    assert list(ingested(path).tables["memory"].change_bytes.cumsum()) == list(mebibytes * 2**20)


@needs_public
def test_two_gpus_and_power_only():
    memory = ingested(FOLDER / "openad_2gpu.csv").tables["memory"]
    assert list(memory.groupby("device").change_bytes.sum() / 2**20) == [25073, 15]
    power = ingested(FOLDER / "flame_power.csv")
    assert power.tables["rows"].power_w[0] == 21.76
    assert "memory.used" in power.facts["absent"]["memory"]


@needs_public
def test_no_header_and_no_index():
    path = FOLDER / "llamacpp_4gpu_noindex.csv"
    with pytest.raises(FigflowError, match="columns"):
        ingested(path)
    memory = ingested(path, columns=["timestamp", "utilization.gpu", "memory.used"]).tables[
        "memory"
    ]
    first = memory.groupby("device").change_bytes.first()
    assert list(first / 2**20) == [11409, 10851, 10911, 13325]


@needs_public
def test_a_banner_and_no_times():
    path = FOLDER / "seizure_banner_notime.csv"
    assert "interval" in ingested(path).facts["absent"]["memory"]
    memory = ingested(path, interval="2s").tables["memory"]
    assert len(memory) == path.read_bytes().count(b"0, Tesla")
    assert (memory.time[1], memory.change_bytes.sum()) == (2 * 10**9, 22635 * 2**20)
