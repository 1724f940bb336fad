"""`text`, and a unit that is switched off."""

import shutil
from pathlib import Path

import figflow
from papers import Paper


def test_names_and_bare_numbers(tmp_path):
    shutil.copytree(Path(__file__).with_name("reading-v2"), tmp_path, dirs_exist_ok=True)
    paper = Paper(tmp_path)
    figure = paper.figure("speeds")
    rows = paper.csv("speeds")
    assert rows.groupby("series").y.agg(list).to_dict() == {"3.10": [1, 2], "3.1": [3, 4]}
    ax = figure.axes[0]
    assert [tick.get_text() for tick in ax.get_xticklabels()] == ["4.50", "4.75"]
    assert ax.get_ylabel() == "Wait ms"
    assert {text.get_text() for text in figure.legends[0].get_texts()} == {"New", "3.1"}
    assert list(figflow.dataset("joined", folder=tmp_path)["rows"].build) == ["4.50", "4.75"]
