"""Step times under a hard cap on memory."""

from __future__ import annotations

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import torch

from figflow.trials.worker import recompute
from figflow.trials.worker.point import Point, is_oom
from figflow.trials.worker.recompute import ModelBlock, Segments
from figflow.trials.worker.training import Training, function


def measure(point: Point) -> None:
    limits = [limit for limit in (point.budget_bytes, point.settings["capacity"]) if limit]
    if point.budget_bytes is None or point.settings["mechanism"]:
        point.meter.cap(min(limits, default=None))
        point.report["rows"] = _steps(point, [], [])
        return
    with point.meter.watching():
        training = Training(point)
        blocks = recompute.survey(training.model, training.forward)
        del training
    plans = recompute.plans(blocks)
    point.meter.cap(min(limits))
    low, high = 0, len(plans) - 1
    while low < high:
        middle = (low + high) // 2
        low, high = (low, middle) if _fits(point, blocks, plans[middle]) else (middle + 1, high)
    for plan in plans[low:]:
        point.report["segments"] = [[blocks[a].name, blocks[b - 1].name] for a, b in plan]
        try:
            point.report["rows"] = _steps(point, blocks, plan)
            return
        except Exception as error:  # fragmentation can undo a plan that lasted for two steps
            if not is_oom(error) or plan is plans[-1]:
                raise


def _fits(point: Point, blocks: list[ModelBlock], plan: Segments) -> bool:
    def train() -> bool:
        try:
            with point.meter.watching(), torch.autograd.set_multithreading_enabled(False):
                training = Training(point)
                recompute.apply(training.model, blocks, plan)
                training.step()
                training.step()  # the optimizer's state exists from the second step on
        except Exception as error:
            if not is_oom(error):
                raise
            return False
        return True

    point.meter.release()
    # Short of memory, cuDNN picks slower algorithms and remembers them for the thread. A thread
    # of its own keeps a plan that failed from slowing the one that is timed.
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(train).result()


def _steps(point: Point, blocks: list[ModelBlock], plan: Segments) -> list[dict[str, Any]]:
    meter, settings = point.meter, point.settings
    spans: list[tuple[Any, Any]] = []

    @contextmanager
    def timer() -> Iterator[None]:
        start = meter.mark()
        try:
            yield
        finally:  # recomputation ends early, by an exception, once it has what is needed
            spans.append((start, meter.mark()))

    meter.release()
    rows = []
    with meter.watching():
        training = Training(point)
        recompute.apply(training.model, blocks, plan, timer)
        theirs = settings["mechanism"] and point.budget_bytes
        if theirs:
            changed = function(settings["mechanism"])(training.model, point.budget_bytes)
            training.model = training.model if changed is None else changed
        training.optimizer.zero_grad()  # making it takes seconds of imports, which is no step time
        for batch in range(settings["batches"]):
            training.load_batch(batch)
            for rep in range(-settings["warmup"], settings["repeats"]):
                spans.clear()
                row = _timed(training, spans) | {"input": batch, "rep": rep}
                row["recomputed_blocks"] = sum(end - start for start, end in plan)
                if theirs:  # what it recomputes is unknown, and counts as backward time
                    del row["recompute_ms"], row["recomputed_blocks"]
                if rep >= 0:
                    rows.append(row)
    return rows


def _timed(training: Training, spans: list[tuple[Any, Any]]) -> dict[str, Any]:
    meter = training.point.meter
    meter.drain()
    meter.reset_peak()
    began, start = time.perf_counter(), meter.mark()
    loss = training.forward()
    forward = meter.mark()
    loss.backward()
    backward = meter.mark()
    training.update()
    end = meter.mark()
    meter.drain()
    times = {"time_ms": (time.perf_counter() - began) * 1e3}
    times["forward_ms"] = meter.elapsed_ms(start, forward)
    times["recompute_ms"] = sum(meter.elapsed_ms(*span) for span in spans)
    times["backward_ms"] = meter.elapsed_ms(forward, backward) - times["recompute_ms"]
    times["optimizer_ms"] = meter.elapsed_ms(backward, end)
    counters = meter.counters()
    return {name: round(float(value), 3) for name, value in times.items()} | {
        "peak_bytes": counters["peak_allocated_bytes"],
        "peak_reserved_bytes": counters["peak_reserved_bytes"],
    }
