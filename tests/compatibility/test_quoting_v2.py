"""The paper in quoting-v2 keeps building to these values."""

import shutil
from pathlib import Path

import pytest

from papers import Paper


@pytest.fixture(scope="module")
def paper(tmp_path_factory):
    folder = tmp_path_factory.mktemp("quoting") / "paper"
    return Paper(shutil.copytree(Path(__file__).with_name("quoting-v2"), folder))


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("numbers", r"\newcommand{\total}{12,000}"),
        ("summary", r"ours & \textbf{2000} $\pm$ 1414 & \textbf{1.7} & 40 \\"),
        ("points", r"base & 4 [3, 5] \\"),
        ("direct", r"base & 4000 $\pm$ 1414 & \textbf{8} [6, 10] \\"),
        ("direct", r"big & OOM & OOM \\"),
        ("late", r"1 & 20 & 10 \\"),
    ],
)
def test_lines(paper, name, line):
    paper.run(("numbers" if name == "numbers" else "table", name))
    assert line in (paper / f"figures/{name}.tex").read_text().splitlines()
