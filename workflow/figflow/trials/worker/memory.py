"""One job's memory over time, from before its model exists."""

from __future__ import annotations

import pickle
import time

from figflow.trials.worker.meters import GpuMeter
from figflow.trials.worker.packing import write_xz
from figflow.trials.worker.point import Point, is_oom
from figflow.trials.worker.training import Training


def measure(point: Point) -> None:
    meter, iterations = point.meter, point.report.setdefault("iterations_ns", [])
    with meter.watching():
        _warm_up(point)
        meter.release()
        meter.reset_peak()
        meter.record()
        try:
            training = Training(point)
            meter.wait()
            for _ in range(point.settings["repeats"]):
                start = time.time_ns()
                training.step()
                iterations.append([start, time.time_ns()])
        except Exception as error:
            if is_oom(error):
                point.report["oom_ns"] = time.time_ns()
            raise
        finally:
            _save(point)


def _warm_up(point: Point) -> None:
    """On another copy of the model: loading kernels would stretch the first iteration."""
    try:
        training = Training(point)
        for _ in range(point.settings["warmup"]):
            training.step()
    except Exception as error:
        if not is_oom(error):  # the recording will run out too, and show how
            raise


def _save(point: Point) -> None:
    meter = point.meter
    point.report["counters"] = counters = meter.counters()
    if isinstance(meter, GpuMeter):
        write_xz(point.out / "snapshot.pickle.xz", pickle.dumps(meter.snapshot(), protocol=4))
        return
    changes = meter.changes()
    lines = [f"{c.time_ns},{c.change_bytes},{c.address}\n" for c in changes]
    if changes and (held := counters["requested_bytes"] - sum(c.change_bytes for c in changes)):
        lines.insert(0, f"{changes[0].time_ns},{held},\n")
    header = "time_ns,change_bytes,address\n"
    write_xz(point.out / "memory.csv.xz", (header + "".join(lines)).encode())
