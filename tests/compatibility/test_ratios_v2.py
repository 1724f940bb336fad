import shutil
from pathlib import Path

import numpy as np
import pytest
from matplotlib.colors import to_rgb
from pytest import approx

from figflow.errors import FigflowError
from papers import Paper
from plots import shown


@pytest.fixture
def paper(tmp_path):
    return Paper(shutil.copytree(Path(__file__).parent / "ratios-v2", tmp_path / "paper"))


def test_values_can_be_ratios_while_the_axis_keeps_its_unit(paper):
    ax = paper.figure("faster").axes[0]
    assert [text[:-1] for text in shown(ax)] == ["2.00", "1.60", "4.00"]
    assert ax.get_ylabel() == "Time (ms)"
    base = paper.csv("slower").query("series == 'base'")
    assert base["ratio"].tolist() == approx([2, 1.6, 4])
    assert base["y"].tolist() == approx([0.008, 0.016, 0.064])
    paper.edit("paper.yaml", "{system: ours}", "{size: 1}")
    assert paper.csv("slower")["ratio"].tolist() == approx([1, 2, 8, 1, 2.5, 4])


def test_a_sweep_can_show_the_speedup_over_each_points_baseline(paper):
    drawn = paper.csv("gain").dropna(subset="x")[["x", "y", "low", "high"]].to_numpy()
    np.testing.assert_allclose(drawn, [[0.5, 0.5, 10 / 24, 10 / 16], [0.9, 2, 10 / 6, 10 / 4]])
    assert paper.figure("gain").axes[0].get_ylabel() == "Speed-up"


def test_a_weight_of_two_counts_as_two_points(paper):
    line = np.polyfit(np.log([1, 1, 2, 4]), np.log([0.008, 0.008, 0.016, 0.064]), 1)
    drawn = paper.csv("law").query("series.str.endswith('fit')")
    assert drawn["y"].tolist() == approx(np.exp(np.polyval(line, np.log([1, 4]))))


def test_lines_take_colours_in_the_order_of_their_values(paper):
    lines = paper.figure("ramp").axes[0].lines
    greys = {line.get_ydata()[0]: to_rgb(line.get_color())[0] for line in lines}
    assert [greys[y] for y in sorted(greys)] == approx([0, 0.375, 0.75], abs=0.01)


@pytest.mark.parametrize("name", ["dots", "cells"])
def test_colours_can_be_logarithmic(paper, name):
    assert paper.figure(name).axes[0].collections[0].norm(10) == approx(0.5)


@pytest.mark.parametrize(
    ("name", "old", "new", "problem"),
    [
        ("faster", "values: {speedup", "stacked: true, values: {speedup", "not stacked"),
        ("faster", "speedup: base", "speedup: bas", "Did you mean 'base'"),
        ("gain", "speedup: true", "speedup: true, y: throughput", "such as a time"),
        ("law", "weight: w", "weight: system", "must be a number above 0"),
        ("ramp", "gray", "grya", "is unknown"),
        ("cells", "[1, 100]", "[0, 100]", "cannot start at 0"),
        ("dots", "y: time, value", "derive: {loss: loss - 1}, y: time, value", "above 0"),
    ],
)
def test_mistakes_are_named(paper, name, old, new, problem):
    paper.edit("paper.yaml", old, new)
    with pytest.raises(FigflowError, match=problem):
        paper.build(name)
