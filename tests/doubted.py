"""The warnings that `snakemake check` would give about a paper's numbers, and its account."""

import contextlib
import re
import shutil

import yaml

from figflow.api.explaining import explain
from figflow.publish.review import findings
from figflow.spec.checks import DOUBTS
from papers import Paper
from places import ROOT


def case(folder, name):
    return Paper(shutil.copytree(ROOT / "tests/cases" / name, folder / name))


def doubts(paper, figure="it"):
    """By the check's name. Every setting that a remedy spells out must be valid YAML."""
    paper.build()
    with contextlib.chdir(paper.folder):
        found = findings.of_paper(paper.plan())[figure].findings
    for each in found:
        for hint in re.findall(r"`([^`]+: [^`]+)`", each.remedy):
            assert isinstance(yaml.safe_load(hint), dict), hint
    return {each.check: each for each in found if each.check in DOUBTS}


def follow(paper, finding, after):
    """Write the remedy's first setting into paper.yaml, after this text."""
    hint = re.search(r"`([^`]+: [^`]+)`", finding.remedy)[1]
    paper.edit("paper.yaml", after, f"{after}, {hint}")


def explained(paper, name="it", panel=None, series=None, x=None):
    with contextlib.chdir(paper.folder):
        return explain(name, panel, series, x)
