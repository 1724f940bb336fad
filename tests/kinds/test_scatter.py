import numpy as np
import pandas as pd

from figstyle.checks import check_pdf
from plots import faults, legend, plot, printed


def test_each_row_is_a_marker(tmp_path, capsys):
    rows = "gpus,peak_bytes,score\n8,1073741824,3\n2,2147483648,5\n2,2147483648,6\n2,1,\n"
    paper = plot(tmp_path, rows, "kind: scatter, x: peak, y: score, by: gpus")
    figure = paper.figure("it")
    (ax,) = figure.axes
    drawn = [markers.get_offsets().tolist() for markers in ax.collections]
    assert drawn == [[[2**31, 5], [2**31, 6]], [[2**30, 3]]]
    assert (ax.get_xlabel(), legend(figure)) == ("Peak (GiB)", ["Gpus 2", "Gpus 8"])
    assert "1 of the 4 rows have no score" in printed(capsys)
    assert faults(paper, figure) == []


def test_noise_in_several_colours_stays_small(tmp_path):
    random = np.random.default_rng(0)
    rows = pd.DataFrame(random.random((20_000, 2)), columns=["a", "b"])
    paper = plot(tmp_path, rows.assign(c=rows.index % 3), "kind: scatter, x: a, y: b, by: c")
    paper.build()
    assert (paper / "figures/it.pdf").stat().st_size < 300_000


def test_a_huge_scatter_is_small_and_keeps_its_lone_points(tmp_path):
    random = np.random.default_rng(0)
    lone = [[1e-6, 0.1], [2e-6, 0.1], [0.01, 3]]  # the first two are apart only on a log scale
    points = np.vstack([random.uniform(0.5, 1, (300_000, 2)), lone])
    rows = pd.DataFrame(points, columns=["a", "b"])
    paper = plot(tmp_path, rows, "kind: scatter, x: a, y: b, axes: {xscale: log}")
    drawn = paper.csv("it")
    assert drawn[["x", "y"]].tail(3).to_numpy().tolist() == lone
    assert len(drawn) < 10_000
    assert (paper / "figures/it.pdf").stat().st_size < 500_000
    assert check_pdf(paper / "figures/it.pdf", "mlsys") == []
