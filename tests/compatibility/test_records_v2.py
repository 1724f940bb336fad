"""`records`."""

import shutil
from pathlib import Path

from papers import Paper


def test_keys_become_columns_and_enclosing_fields_count_once(tmp_path):
    shutil.copytree(Path(__file__).with_name("records-v2"), tmp_path, dirs_exist_ok=True)
    paper = Paper(tmp_path)
    means = {("fifo", "w1"): 30, ("fifo", "w2"): 30, ("fair", "w1"): 10, ("fair", "w2"): 8}
    assert paper.csv("jct").set_index(["series", "x"]).y.to_dict() == means
    assert paper.csv("gpus").set_index("x").y.to_dict() == {"fifo": 8, "fair": 4}
    assert paper.csv("power").set_index("x").y.to_dict() == {0: 100, 2: 150}
