"""AlpaServe (OSDI 2023): sweeps with no header, and where each series attains 99%."""

import pytest

from places import needs_public
from published_figures import Published

pytestmark = needs_public


@pytest.fixture(scope="module")
def paper(tmp_path_factory):
    return Published(tmp_path_factory.mktemp("alpaserve"), "alpaserve")


def test_the_checks_find_nothing(paper):
    assert paper.findings() == []


def theirs(policies):
    ends = {"": "", " first": " 99%", " last": " 99%"}
    return {ours + end: name + ends[end] for ours, name in policies.items() for end in ends}


SYSTEMS = theirs({"mp-search-sep": "AlpaServe", "sr-replace": "Clockwork++", "sr-greedy": "SR"})


def test_devices(paper):
    names = {"series": SYSTEMS, "panel": {"v1": "MAF1", "v2": "MAF2"}}
    paper.assert_matches("alpaserve-devices", names=names)


def test_sweeps(paper):
    rows = enumerate(["rate_scale", "cv_scale", "slo"], 1)
    panels = {f"line-{n}/v{trace}": f"MAF{trace} {row}" for n, row in rows for trace in (1, 2)}
    paper.assert_matches("alpaserve-sweeps", names={"series": SYSTEMS, "panel": panels})


def test_ablation(paper):
    series = theirs({name: name for name in ("mp-search-sep", "mp-greedy-4")})
    names = {"series": series, "panel": {"line-1": "rate", "line-2": "cv"}}
    paper.assert_matches("alpaserve-ablation", names=names)
