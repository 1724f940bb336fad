"""Lucid (ASPLOS 2023): training curves, a calendar, and a fit to joined tables."""

import numpy as np
import pandas as pd
import pytest

from places import needs_public
from published_figures import Published

pytestmark = needs_public


@pytest.fixture(scope="module")
def paper(tmp_path_factory):
    return Published(tmp_path_factory.mktemp("lucid"), "lucid")


def test_the_checks_find_nothing(paper):
    assert paper.findings() == []


def test_training(paper):
    series = {"true": "adaptdl", "false": "without adaptdl"}
    names = {"series": series, "panel": {"line-1": "Loss", "line-2": "Accuracy"}}
    paper.assert_matches("lucid-training", names=names, sample=True)


def test_prediction(paper):
    drawn = paper.drawn("lucid-prediction")
    series = {"submit": "Real", "pred": "Prediction"}
    names = {"series": series, "panel": {"line-1": "Jobs", "line-2": "GPUs"}}
    paper.assert_matches("lucid-prediction", drawn.assign(x=drawn.date), names=names, sample=True)


def test_packing(paper):
    """Our fit is drawn only as far as the data reach, and theirs is tabulated from 0."""
    drawn = paper.drawn("lucid-packing")
    pairs, fit = drawn[drawn.series == "all"], drawn[drawn.series == "fit"]
    assert len(pairs) == len(pd.read_csv(paper / "lucid/colocate_info.csv"))
    x = [0, 100, 200]
    line = pd.DataFrame({"series": "Fit", "x": x, "y": np.polyval(np.polyfit(fit.x, fit.y, 1), x)})
    drawn = pd.concat([pairs.assign(series="Pairs"), line])
    paper.assert_matches("lucid-packing", drawn, sample=True)


def test_partners(paper):
    names = {"series": {"speed1": "ResNet18", "speed2": "Partner"}}
    paper.assert_matches("lucid-partners", names=names)
