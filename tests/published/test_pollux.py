"""Pollux (OSDI 2021): nested JSON, joined to its workloads, and means of means."""

import pytest

from places import needs_public
from published_figures import Published

pytestmark = needs_public


@pytest.fixture(scope="module")
def paper(tmp_path_factory):
    return Published(tmp_path_factory.mktemp("pollux"), "pollux")


def test_the_checks_find_nothing(paper):
    assert paper.findings() == []


HOURS = {"y": 1 / 3600}


def test_load(paper):
    names = {"panel": {"line-1": "JCT", "line-2": "Makespan"}}
    paper.assert_matches("pollux-load", names=names, scale=HOURS)


def test_interval(paper):
    paper.assert_matches("pollux-interval", scale=HOURS)


def test_interference(paper):
    names = {"series": {state: f"Avoidance {state}" for state in ("enabled", "disabled")}}
    paper.assert_matches("pollux-interference", names=names, scale=HOURS)
    assert list(paper.drawn("pollux-interference")["count"]) == [8] * 6
