"""The keys for second columns, maths, legends and axes."""

import shutil
from pathlib import Path

import pytest

from papers import Paper
from plots import legend, ticks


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
    assert set(legend(paper.figure(name))) == {r"Ours, $\beta_1$", "base", "a100", "h100", *more}
    rows = paper.csv(name).set_index("series").loc[series]
    assert rows["value" if name == "cdf" else "y"].tolist() == values


def test_scales_ticks_and_places(paper):
    figure = paper.figure("axes")
    assert ticks(figure.axes[0].xaxis) == ["8", "16", "32", "64", "128"]
    assert "34\N{MULTIPLICATION SIGN}" in ticks(figure.axes[0].yaxis)
    assert figure.legends[0].get_window_extent().y1 < figure.axes[0].bbox.y0
    ax = paper.figure("even").axes[0]
    assert (ticks(ax.xaxis), ticks(ax.yaxis)) == (["8", "32", "128"], ["15", "30", "45", "60"])
    rows = paper.csv("dates").set_index("series").loc["ours"]
    assert rows["date"].tolist() == [f"2024-03-{day:02} 00:00:00" for day in (7, 14, 21)]
    assert rows["y"].tolist() == [20, 40, 60]
