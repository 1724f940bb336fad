"""Beware of Fragmentation (ATC 2023): wide tables, with quartiles over seeds."""

import pytest

from places import needs_public
from published_figures import Published

pytestmark = needs_public


@pytest.fixture(scope="module")
def paper(tmp_path_factory):
    return Published(tmp_path_factory.mktemp("fgd"), "fgd")


def test_the_checks_find_nothing(paper):
    assert paper.findings() == []


@pytest.mark.parametrize("name", ["fgd-unallocated", "fgd-fragmentation", "fgd-multigpu"])
def test_the_values_are_the_papers(paper, name):
    drawn = paper.drawn(name)
    drawn["series"] = drawn["series"].str.replace(r"^\d+-(Gpu)?", "", regex=True)
    paper.assert_matches(name, drawn, sample=name != "fgd-multigpu")
