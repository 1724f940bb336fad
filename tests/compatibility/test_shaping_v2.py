"""The paper in shaping-v2 keeps building to these values."""

import shutil
from pathlib import Path

import pytest

from papers import Paper


@pytest.fixture(scope="module")
def paper(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shaping") / "paper"
    return Paper(shutil.copytree(Path(__file__).with_name("shaping-v2"), folder))


@pytest.mark.parametrize(
    ("name", "values"),
    [("rate", [400, 1600]), ("joined", [8, 2]), ("totals", [12001, 6001]), ("script", [3, 6, 3])],
)
def test_figures(paper, name, values):
    assert paper.csv(name)["y"].tolist() == values
