"""submitting-v2/paper.yaml."""

import contextlib
import shutil
from pathlib import Path

import pypdf
import pytest

from figflow.publish.review import findings
from papers import Paper


def test_it_builds_to_the_same_values(tmp_path):
    paper = Paper(shutil.copytree(Path(__file__).with_name("submitting-v2"), tmp_path / "paper"))
    paper.run(("draw", "times"), ("table", "means"))
    page = pypdf.PdfReader(paper / "figures/times.pdf").pages[0]
    assert page.mediabox.width / 72 == pytest.approx((7 - 0.33) / 2)
    assert {path.suffix for path in paper.folder.glob("figures/times.*")} >= {".svg", ".png"}
    assert "Þór & 1.50" in (paper / "figures/means.tex").read_text(encoding="utf-8")
    with contextlib.chdir(paper.folder):
        (checked,) = findings.of_quoted(paper.plan())
    assert [each.check for each in checked.at("waived")] == ["latex-text"]
