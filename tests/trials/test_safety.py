"""Real Snakemake runs: none of them may cost a recording."""

import os
import shutil
import signal
import subprocess
import sys

import pytest

from figflow.trials import store
from labs import Lab, any_alive, eventually

TRIAL = "device: cpu, command: 'sh run.sh {n} {out}', grid: {n: [1, 2]}"
FIGURES = """
datasets:
  old: {trial: t, take: 1}
figures:
  before: {kind: line, data: old, x: n, y: score}
  latest: {kind: line, data: t, x: n, y: score}
"""


def scoring(factor):
    return f'echo $1 >> calls; echo "{{\\"score\\": $(({factor} * $1))}}" > "$2/metrics.json"'


def test_no_rerun_or_clean_up_touches_a_recording(tmp_path):
    lab = Lab(tmp_path / "a paper", TRIAL, FIGURES)
    lab.write("run.sh", scoring(10))
    assert "Run `snakemake trials`" in lab.snakemake("figures", ok=False)
    assert not (lab / "calls").exists()
    lab.snakemake("trials")
    recorded = lab.recordings()
    assert lab.statuses() == ["ok", "ok"]

    lab.write("run.sh", "echo ran >> calls; exit 1")
    lab.snakemake("trials", "-F")
    lab.snakemake("trials", "-R", "measure_point")
    lab.snakemake("trials", "figures", "--delete-all-output")
    for folder in ("build", ".snakemake"):  # as in a fresh clone
        shutil.rmtree(lab / folder)
    lab.snakemake("trials")
    assert lab.recordings() == recorded
    assert sorted((lab / "calls").read_text().split()) == ["1", "2"]
    assert "another version of run.sh" in lab.command("figflow", "status")

    said = lab.command("figflow", "measure", "t", "--again", ok=False)
    assert "every point of trial 't' that ran ended in an error" in said
    assert (
        "exit code 1"
        in (lab / "build/logs/trials/t/take2" / f"{lab.folders()[0].name}.log").read_text()
    )
    assert lab.statuses() == ["error", "error"]
    lab.edit("paper.yaml", "device: cpu", "device: cpu, cpus: 10000")
    lab.write("run.sh", scoring(20) + '; echo $OMP_NUM_THREADS > "$2/threads"')
    assert "of its 10000 `cpus`" in lab.command("figflow", "measure", "--retry")
    threads = int((lab.folders()[0] / "files/0/threads").read_text())
    assert lab.results()[0]["settings"]["cpus"] == threads < 10000
    assert recorded.items() < lab.recordings().items()
    assert list(lab.csv("before")["y"]) == [10, 20]
    assert list(lab.csv("latest")["y"]) == [20, 40]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_sweep_leaves_no_process_and_resumes(tmp_path, number):
    lab = Lab(tmp_path, TRIAL)
    lab.write(
        "run.sh",
        'echo half > "$2/work"\n'
        "if [ -e calls ] && [ ! -e pids ]; then sleep 600 & echo $$ $! > p; mv p pids; wait; fi\n"
        "echo $1 >> calls",
    )
    snakemake = subprocess.Popen(
        [sys.executable, "-m", "snakemake", "trials"],
        cwd=lab.folder,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    try:
        eventually((lab / "pids").exists)
        recorded = lab.recordings()
    finally:
        os.killpg(snakemake.pid, number)
    assert snakemake.wait(60) != 0
    eventually(lambda: not any_alive(lab / "pids"))
    assert (lab.recordings(), lab.statuses()) == (recorded, ["ok"])
    lab.snakemake("trials")
    assert lab.statuses() == ["ok", "ok"]
    assert sorted((lab / "calls").read_text().split()) == ["1", "2"]


def test_four_points_on_two_gpus_run_in_pairs_and_never_share(tmp_path):
    lab = Lab(tmp_path, "command: 'sh run.sh {out}', grid: {n: [1, 2, 3, 4]}, timeout: 1min")
    # A point fails if its GPU is taken, and ends only once both GPUs have been seen in use.
    lab.write(
        "run.sh",
        'set -e; gpu=$CUDA_VISIBLE_DEVICES; mkdir busy$gpu; echo $gpu > "$1/gpu"\n'
        "until [ -e both ] || { [ -e busy0 ] && [ -e busy1 ]; }; do sleep 0.05; done\n"
        "touch both; sleep 0.3; rmdir busy$gpu",
    )
    # The second run competes for the same GPUs and points, which only the locks can settle.
    env = lab.with_gpus(2)
    command = [sys.executable, "-m", "snakemake", "trials", "--cores", "4"]
    with subprocess.Popen(command, cwd=lab.folder, env=os.environ | env):
        lab.snakemake("trials", "--cores", "4", env=env)
    assert lab.statuses() == ["ok"] * 4
    assert {(folder / "files/0/gpu").read_text() for folder in lab.folders()} == {"0\n", "1\n"}
    machine = lab.results()[0]["machine"]
    assert (machine["device"], machine["driver"]) == ("Stand-in GPU", "1.2.3")


def test_without_a_gpu_a_gpu_trial_says_so_once_and_changes_nothing(tmp_path):
    lab = Lab(tmp_path, "kind: memory, grid: {model: [vgg11, vgg16], batch_size: 2}")
    said = lab.snakemake("trials", ok=False, env=lab.with_gpus(0))
    assert said.count("needs a GPU and finds none") == 1
    assert "Traceback" not in said
    assert not (lab / "data").exists()
    assert lab.ask(store.missing) == 2
