"""Several ranks on one machine: the worker starts a copy of itself for each."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable

import torch
from torch import distributed

from figflow.trials.worker.point import Point


def run(point: Point, work: Callable[[Point, int], None]) -> None:
    """Call `work(point, rank)` in each process of a process group."""
    count = point.values.get("ranks", 2)
    if "FIGFLOW_RANK" not in os.environ:
        _lead(point, count)
        return
    rank = int(os.environ["FIGFLOW_RANK"])
    # NCCL refuses two ranks on one GPU.
    apart = point.meter.device.type == "cuda" and torch.cuda.device_count() >= count
    point.report["backend"] = backend = "nccl" if apart else "gloo"
    meeting = f"file://{point.scratch.absolute()}/rendezvous"
    distributed.init_process_group(backend, init_method=meeting, rank=rank, world_size=count)
    work(point, rank)
    distributed.barrier()
    distributed.destroy_process_group()


def _lead(point: Point, count: int) -> None:
    loopback = "lo0" if sys.platform == "darwin" else "lo"
    shared = {"GLOO_SOCKET_IFNAME": loopback, "NCCL_SOCKET_IFNAME": loopback, **os.environ}
    ranks = [
        subprocess.Popen([sys.executable, *sys.argv], env=shared | {"FIGFLOW_RANK": str(rank)})
        for rank in range(count)
    ]
    while None in (codes := [rank.poll() for rank in ranks]) and not any(codes):
        time.sleep(0.05)
    for process in ranks:
        process.kill()
        process.wait()
    paths = [point.scratch / f"report{rank}.json" for rank in range(count)]
    reports = [json.loads(path.read_bytes()) for path in paths if path.exists()]
    # A rank that runs out of memory breaks the others' connections, so it is the cause.
    failed = sorted((r for r in reports if r["status"] != "ok"), key=lambda r: r["status"] != "oom")
    if not failed and any(codes):
        raise RuntimeError(f"the ranks ended with exit codes {codes}")
    point.report |= (failed or reports)[0]
    point.report["counters"] = [report.get("counters") for report in reports]
