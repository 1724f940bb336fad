"""The paper in scripts-v2/ still builds, to the values in its script."""

import shutil
from pathlib import Path

from matplotlib.colors import to_hex

from papers import Paper


def test_it_builds_to_the_same_looks_and_values(tmp_path):
    paper = Paper(shutil.copytree(Path(__file__).parent / "scripts-v2", tmp_path / "paper"))
    paper.run(("numbers", "numbers"), ("table", "speeds"))
    numbers = (paper / "figures/numbers.tex").read_text()
    assert r"{\peak}{10}" in numbers and r"{\speedup}{2.50}" in numbers
    table = (paper / "figures/speeds.tex").read_text()
    assert "base & 2 & 3" in table and "Ours & 4 & 7" in table
    for name, color, label in (("painted", "#00aa00", "Ours"), ("kept", "#ff0000", "ours")):
        (ax,) = paper.figure(name).axes
        assert to_hex(ax.patches[-1].get_facecolor()) == color
        assert ax.get_legend().get_texts()[-1].get_text() == label
