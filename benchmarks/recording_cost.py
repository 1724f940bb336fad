"""What recording memory over time adds to a training step.

    python benchmarks/recording_cost.py [--device cpu]

Rounds with and without recording take turns, so that a drifting clock rate affects both alike.
"""

import argparse
import statistics
import time
from contextlib import ExitStack
from pathlib import Path

from figflow.trials.worker.meters import CpuMeter, GpuMeter
from figflow.trials.worker.point import Point
from figflow.trials.worker.training import Training

WORKLOADS = {
    # The last is so small that a step waits for the host, where recording does its work.
    "gpu": [
        ("resnet50", 75),
        ("resnet152", 75),
        ("vgg16", 100),
        ("transformer", 24),
        ("resnet50", 8),
    ],
    "cpu": [("resnet18", 4)],
}
ROUNDS, STEPS = 8, 4


def step_times_ms(training, recording):
    meter, times = training.point.meter, []
    with ExitStack() as stack:
        if recording:
            stack.enter_context(meter.watching())
            meter.record()
            stack.callback(meter.changes)
        for _ in range(STEPS):
            start = time.perf_counter()
            training.step()
            times.append((time.perf_counter() - start) * 1e3)
    return times


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=WORKLOADS, default="gpu")
    device = parser.parse_args().device
    meter = GpuMeter() if device == "gpu" else CpuMeter()
    print("model        batch  plain_ms  recorded_ms   cost")
    for model, batch_size in WORKLOADS[device]:
        settings = {"kind": "memory", "workload": None, "seed": 0}
        values = {"model": model, "batch_size": batch_size}
        training = Training(Point(settings, values, None, Path(), Path(), meter))
        step_times_ms(training, recording=True)
        times = {False: [], True: []}
        for recording in [False, True] * ROUNDS:
            times[recording] += step_times_ms(training, recording)
        plain, recorded = (statistics.median(times[recording]) for recording in (False, True))
        print(
            f"{model:12} {batch_size:5} {plain:9.2f} {recorded:12.2f} {recorded / plain - 1:+6.1%}"
        )


if __name__ == "__main__":
    main()
