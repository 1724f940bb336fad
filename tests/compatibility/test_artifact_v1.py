"""Version 1 of the manifest and of recorded results. Never regenerate artifact-v1/."""

import hashlib
import shutil
from pathlib import Path

from figflow.publish.artifact import manifest
from tiny_paper import figflow, rebuild_in_process, verdicts

KEPT = Path(__file__).parent / "artifact-v1"


def test_the_manifest_opens():
    found = manifest.load(KEPT / "manifest.json")
    digest = hashlib.sha256((KEPT / "data/jobs.csv").read_bytes()).hexdigest()
    assert found["figures"]["jct"]["data"] == {"data/jobs.csv": digest}
    assert found["figures"]["jct"]["command"] == "snakemake jct"
    assert "matplotlib" in found["packages"]


def test_the_results_verify_and_still_show_a_change(tmp_path, monkeypatch, capsys):
    rebuild_in_process(monkeypatch)
    folder = shutil.copytree(KEPT, tmp_path / "paper")
    status, printed = figflow(folder, capsys, "verify")
    assert status == 0, printed
    assert printed.endswith("verified: 2 figures, 1 number, 1 table, 1 claim\n")
    jobs = folder / "data/jobs.csv"
    jobs.write_text(jobs.read_text().replace("fifo,1,", "fifo,1.5,"))
    status, printed = figflow(folder, capsys, "verify")
    assert status == 1
    assert "CSV line 2: was 1, is 1.5 (+50%)" in verdicts(printed)["figure", "jct"]
