import shutil
from pathlib import Path

from pytest import approx

from papers import Paper


def test_it_builds_to_the_same_values(tmp_path):
    paper = Paper(shutil.copytree(Path(__file__).parent / "statistics-v2", tmp_path / "paper"))
    for name, column, values in [
        ("bar", "y", [2, 4, 8**0.5]),
        ("bounded", "high", [5, 9]),
        ("line", "x", [10, 20]),
        ("smooth", "raw", [4, 8]),
        ("whiskers", "low", [3, 7]),
    ]:
        assert paper.csv(name).query("series == 'ours'")[column].tolist() == approx(values), name
    assert paper.csv("area").query("series == 'ours'")["y"].tolist() == approx([4, 8])
    for name in ("box", "violin"):
        medians = paper.csv(name).query("series == 'ours' and part == 'box'")["y"]
        assert medians.tolist() == approx([2, 4])
        assert len({key.get_hatch() for key in paper.figure(name).legends[0].legend_handles}) == 2
    assert paper.csv("cells").query("y == 'ours'")["value"].tolist() == approx([2, 4])
    texts = [text.get_text()[:-1] for text in paper.figure("cells").axes[0].texts]
    assert texts == ["1.0", "1.0", "2.0", "4.0"]
