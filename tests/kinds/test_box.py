import numpy as np
import pandas as pd
import pytest
from matplotlib.cbook import boxplot_stats

from plots import faults, plot, printed, ticks


def test_boxes_agree_with_matplotlib(tmp_path):
    random = np.random.default_rng(0)
    rows = pd.DataFrame({"system": ["b", "a"] * 100, "latency_s": random.lognormal(size=200)})
    paper = plot(tmp_path, rows, "kind: box, x: system, y: latency")
    for system, drawn in paper.csv("it").groupby("x"):
        (truth,) = boxplot_stats(rows[rows["system"] == system]["latency_s"].to_numpy())
        box = drawn.iloc[0][["low", "q1", "y", "q3", "high"]].tolist()
        assert box == pytest.approx([truth[n] for n in ("whislo", "q1", "med", "q3", "whishi")])
        assert drawn["y"].tolist()[1:] == pytest.approx(sorted(truth["fliers"]))
    figure = paper.figure("it")
    assert ticks(figure.axes[0].xaxis) == ["b", "a"]
    assert figure.axes[0].get_ylabel() == "Latency (s)"
    assert faults(paper, figure) == []


def test_many_outliers_are_thinned_but_not_the_largest(tmp_path, capsys):
    y = np.random.default_rng(0).lognormal(size=50_000)
    rows = pd.DataFrame({"system": ["old"] * len(y) + ["new"] * len(y), "v": [*y, *(y / 2)]})
    options = "kind: box, y: v, by: system, normalize: {system: old}, horizontal: true"
    drawn = plot(tmp_path, rows, options).csv("it")
    assert drawn.query("part == 'box'")["y"].tolist() == pytest.approx([1, 0.5])
    assert drawn["y"].max() == pytest.approx(y.max() / np.median(y))
    assert len(drawn) <= 402
    assert "thinned" in printed(capsys)
