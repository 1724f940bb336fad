"""Gavel (OSDI 2020) and POP (SOSP 2021): nested JSON, and printed Python lists."""

import pytest

from places import needs_public
from published_figures import Published

pytestmark = needs_public


@pytest.fixture(scope="module")
def paper(tmp_path_factory):
    return Published(tmp_path_factory.mktemp("gavel"), "gavel")


def test_the_checks_find_nothing(paper):
    assert paper.findings() == []


@pytest.mark.parametrize("name", ["gavel-throughput", "gavel-cost"])
def test_ratios_to_the_k80(paper, name):
    gpus = {gpu: gpu.upper() for gpu in ("k80", "p100", "v100")}
    paper.assert_matches(name, names={"series": gpus})


def test_colocation(paper):
    cells = paper.drawn("gavel-colocation").replace("LM", "LSTM")
    paper.assert_matches("gavel-colocation", cells.assign(series=cells["y"], y=cells["value"]))
    sums = [sum(map(float, text.split())) for text in cells["text"]]
    assert sums == pytest.approx(list(cells["value"]), abs=0.011)


def test_pop(paper):
    paper.assert_matches("gavel-pop")
