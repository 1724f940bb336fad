"""The keys for second columns, maths, legends and axes."""

import shutil
from pathlib import Path

import pytest

from papers import Paper
from plots import legend


@pytest.fixture(scope="module")
def paper(tmp_path_factory):
    folder = tmp_path_factory.mktemp("looks")
    shutil.copytree(Path(__file__).parent / "looks-v2", folder, dirs_exist_ok=True)
    return Paper(folder)


@pytest.mark.parametrize(
    ("name", "more", "series", "values"),
    [
        ("lines", ["eager", "graph"], "ours/h100/graph", [43, 77, 111]),
        ("cdf", [], "base/a100", [10, 19, 20, 29, 30, 39]),
        ("points", ["Cost 1", "Cost 4", "Cost 16"], "ours/a100/4", [40, 49]),
        ("bars", [], "base/h100", [17, 34, 51]),
    ],
)
def test_a_second_column_divides_the_series_and_the_legend(paper, name, more, series, values):
    assert legend(paper.figure(name)) == [r"Ours, $\beta_1$", "base", "a100", "h100", *more]
    rows = paper.csv(name).set_index("series").loc[series]
    assert rows["value" if name == "cdf" else "y"].tolist() == values
