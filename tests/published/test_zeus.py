"""Zeus (NSDI 2023): energy from two joined tables, and its Pareto front."""

import pytest

from places import needs_public
from published_figures import Published

pytestmark = needs_public


@pytest.fixture(scope="module")
def paper(tmp_path_factory):
    return Published(tmp_path_factory.mktemp("zeus"), "zeus")


def test_the_checks_find_nothing(paper):
    assert paper.findings() == []


def test_savings(paper):
    paper.assert_matches("zeus-savings")


def test_pareto(paper):
    names = {"series": {"all": "Feasible", "front": "Pareto front"}}
    paper.assert_matches("zeus-pareto", names=names)


def test_batch(paper):
    paper.assert_matches("zeus-batch", names={"series": {"all": "Energy"}})
