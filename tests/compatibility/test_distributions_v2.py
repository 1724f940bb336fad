import shutil
from pathlib import Path

from pytest import approx

from papers import Paper


def test_it_builds_to_the_same_values(tmp_path):
    paper = Paper(shutil.copytree(Path(__file__).parent / "distributions-v2", tmp_path / "paper"))
    for name, rows, column, values in [
        ("bins", "series == 'base'", "y", [25, 75]),
        ("widths", "series == 'base'", "count", [2, 1, 1]),
        ("tail", "series == 'base'", "fraction", [7 / 8, 6 / 8, 5 / 8, 0]),
        ("violin", "series == 'base' and part == 'box'", "y", [2, 2]),
        ("area", "series == 'run'", "bottom", [25, 25]),
        ("stacks", "series == 'ours/run'", "y", [75, 75]),
        ("cloud", "series == 'base'", "x_high", [1, 5]),
        ("tinted", "series == 'ours/run'", "y", [0.5, 0.5]),
        ("cells", "y == 'base'", "text", ["6 on 1", "12 on 5"]),
    ]:
        assert paper.csv(name).query(rows)[column].tolist() == approx(values), name
