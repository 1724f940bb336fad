import shutil
from pathlib import Path

import pandas as pd
from pytest import approx

from papers import Paper


def test_a_notebook_gives_a_figure_for_each_cell(tmp_path):
    paper = Paper(shutil.copytree(Path(__file__).parent / "notebooks-v2", tmp_path / "paper"))
    assert len(paper.build()) == 2
    assert pd.read_csv(paper / "figures/speed.csv")["y"].tolist() == [100, 180, 300]
    assert pd.read_csv(paper / "figures/time.csv")["y"].tolist() == approx(
        [0.08, 16 / 180, 32 / 300]
    )
    assert paper.build() == []
