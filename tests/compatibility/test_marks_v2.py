import shutil
from pathlib import Path

import pytest

from papers import Paper


def test_it_builds_to_the_right_values(tmp_path):
    shutil.copytree(Path(__file__).parent / "marks-v2", tmp_path, dirs_exist_ok=True)
    paper = Paper(tmp_path)
    assert paper.csv("placed")["y"].tolist() == [0.03, 0.05, 0.09, 0.17]
    computed = paper.csv("computed").groupby("series")
    assert computed.get_group("ours fit")["y"].tolist() == pytest.approx([0.03, 0.17])
    assert computed.get_group("front")["y"].tolist() == [0.03, 0.05, 0.09, 0.17]
    assert computed.get_group("ours last")["x"].tolist() == [4]
    layered = paper.csv("layered")
    assert layered[layered["panel"] == "overlay"]["y"].tolist() == [1000, 4000, 16000, 64000]
    paper.run(("numbers", "numbers"))
    macros = (paper / "figures/numbers.tex").read_text()
    for name, value in {"slope": "20", "lastBatch": "2", "memory": "64"}.items():
        assert f"\\{name}}}{{{value}" in macros
