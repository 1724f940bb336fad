"""Acme (NSDI 2024): pickles of ready CDFs, and a wide summary."""

import pytest

from places import needs_public
from published_figures import Published

pytestmark = needs_public


@pytest.fixture(scope="module")
def paper(tmp_path_factory):
    return Published(tmp_path_factory.mktemp("acme"), "acme")


def test_the_checks_find_nothing(paper):
    assert paper.findings() == []


CLUSTERS = {"seren": "Seren", "kalos": "Kalos", "pai": "PAI", "philly": "Philly"}
METRICS = ["SM", "TC", "CPU memory", "GPU memory", "GPU"]
SERIES = CLUSTERS | {
    f"{ours}/{metric}": f"{name} {metric}" for ours, name in CLUSTERS.items() for metric in METRICS
}


def test_state(paper):
    names = {
        "series": {"complete": "Completed", "cancel": "Canceled", "fail": "Failed"},
        "panel": {"gpu": "Job Count", "gpu_time": "GPU Time"},
    }
    paper.assert_matches("acme-state", names=names, scale={"y": 100})


@pytest.mark.parametrize(
    ("name", "panels", "curves"),
    [("utilisation", "", 4), ("resources", "abcd", 12), ("temperature", "", 4), ("power", "ab", 4)],
)
def test_curves(paper, name, panels, curves):
    names = {"series": SERIES}
    if panels:
        names["panel"] = {f"line-{n}": letter for n, letter in enumerate(panels, 1)}
    paper.assert_matches(f"acme-{name}", names=names, sample=True)
    drawn = paper.drawn(f"acme-{name}").groupby(list(names))
    assert drawn.ngroups == curves
    assert drawn["x"].is_monotonic_increasing.all()
