"""What noting a command's files costs it: `python benchmarks/tracking_cost.py`. Needs torch."""

import os
import resource
import shutil
import subprocess
import sys
import tempfile

from figflow.trials.worker import recorder

ROUNDS = 3
STEPS = """
import sys, torch
model = torch.nn.Sequential(torch.nn.Linear(32, 32), torch.nn.ReLU(), torch.nn.Linear(32, 1))
optimizer, events = torch.optim.SGD(model.parameters(), lr=1e-3), []
sys.addaudithook(lambda event, _: events.append(event))
for _ in range(3):
    events.clear()
    model(torch.ones(8, 32)).sum().backward()
    optimizer.step()
print("audited calls in a training step:", len(events))
"""
TIMED = """
import timeit, time
print(min(timeit.repeat(work, timer=time.process_time, number={0}, repeat=20)) / {0})
"""
CASES = {
    "id()": "def work(): id(1)" + TIMED.format(50_000),
    "open() of a file seen before": "def work(): open('a').close()" + TIMED.format(1000),
    "starting Python": "",
}


def seconds(code: str, folder: str, path: str) -> float:
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    env = os.environ | {"PYTHONPATH": path, "OMP_NUM_THREADS": "1"}
    said = subprocess.check_output([sys.executable, "-c", code], cwd=folder, env=env)
    return float(said or sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)


subprocess.run([sys.executable, "-c", STEPS], check=True)
with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as site:
    shutil.copyfile(recorder.__file__, f"{site}/sitecustomize.py")
    shutil.copyfile(__file__, f"{folder}/a")
    for name, code in CASES.items():
        rounds = range(ROUNDS if code else 10 * ROUNDS)
        pairs = [[seconds(code, folder, path) for path in ("", site)] for _ in rounds]
        plain, noted = (min(each) * 1e6 for each in zip(*pairs, strict=True))
        print(f"{name}: {plain:,.2f} us of CPU, and {noted:,.2f} with the recorder")
