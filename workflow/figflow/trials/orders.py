"""Which points `snakemake trials` has to measure, and the order file that each job is given."""

import json
import math
import os
import sys
import uuid
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from figflow.errors import FigflowError, suggest
from figflow.files import atomic
from figflow.trials import devices, grid, simulator, store

BUILD = Path("build/trials")
ORDER = str(BUILD / "{trial}" / "take{take}" / "{point}.json")
RECEIPT = str(BUILD / "{trial}" / "take{take}" / "{point}.done")


def write(trials: dict[str, Any], request: Mapping[str, Any], gpus: int | None) -> list[str]:
    """Write an order for each point to measure, and return the receipts to ask for.

    `request` may hold `names`, `again` and `retry`. `gpus` is how many the machine has, or None
    if the points go to a cluster. An order has all the settings, so that editing paper.yaml
    during a sweep does not change the points that are waiting.
    """
    receipts, session = [], uuid.uuid4().hex
    for name in request.get("names") or trials:
        if name not in trials:
            raise FigflowError(f"there is no trial '{name}'. {suggest(name, trials)}")
        settings, takes = trials[name], store.takes(name)
        take = max(takes, default=0) + 1 if request.get("again") else max(takes, default=1)
        simulator.write_index(name, take, settings, BUILD / name / f"take{take}")
        pending = _pending(name, settings, take, bool(request.get("retry")))
        if settings["device"] == "gpu" and gpus is not None and gpus < settings["gpus"]:
            pending = pending[:1]  # one job is enough to say so
        keys = {
            point.id: {
                "trial": name,
                "take": take,
                "point": store.folder(name, take, point.id, n).name,
            }
            for point, n in pending
        }
        for point, retry in pending:
            after = [RECEIPT.format(**keys[point.baseline])] if point.baseline in keys else []
            order = {"trial": name, "take": take, "point": point.id, "retry": retry}
            order |= {"values": point.values, "baseline": point.baseline, "after": after}
            order |= {"session": session, "settings": settings}
            atomic.write_json(Path(ORDER.format(**keys[point.id])), order)
            receipts.append(RECEIPT.format(**keys[point.id]))
            Path(receipts[-1]).unlink(missing_ok=True)  # only data/ says what has been measured
    return receipts


def _pending(
    name: str, settings: dict[str, Any], take: int, retry: bool
) -> list[tuple[grid.GridPoint, int]]:
    tried, pending = store.attempts(name, take), []
    for point in grid.points(settings):
        if point.id not in tried:
            pending.append((point, 0))
        elif retry:
            last = store.folder(name, take, point.id, tried[point.id])
            if store.load(last)["status"] != "ok":
                pending.append((point, tried[point.id] + 1))
    return pending


@dataclass
class Queue:
    """What rules/trials.smk asks. Nothing is read or written until a trial is a target."""

    trials: dict[str, Any]
    on_cluster: Callable[[], bool]
    offer_resource: Callable[[str, int], None]
    _receipts: list[str] | None = None

    def receipts(self, _: Any = None) -> list[str]:
        if self._receipts is None:
            gpus = None if self.on_cluster() else len(devices.gpus())
            request = json.loads(os.environ.pop("FIGFLOW_MEASURE", "{}"))  # from `figflow measure`
            self._receipts = write(self.trials, request, gpus)
            if not self._receipts:
                why = "every point has a result" if self.trials else "paper.yaml has no `trials`"
                print(f"Nothing to measure: {why}.", file=sys.stderr)
            if gpus is not None:
                # These only keep jobs from waiting on a core. The runner's locks assign the GPUs.
                self.offer_resource("gpu", max(gpus, 1))
                self.offer_resource("cpu_trial", 1)
        return self._receipts

    def order(self, wildcards: Any) -> str:
        return ORDER.format(**wildcards)

    def after(self, wildcards: Any) -> list[str]:
        return list(self._read(wildcards)["after"])

    def need(self, what: str) -> Any:
        """A function of the wildcards that gives one of a job's requests."""

        def amount(wildcards: Any) -> int:
            settings = self._read(wildcards)["settings"]
            on_gpu = settings["device"] == "gpu"
            return {
                "threads": settings["cpus"],
                "gpu": settings["gpus"] * on_gpu,
                "cpu_trial": int(not on_gpu),
                "mem_mb": math.ceil(settings["host_memory"] / 10**6),
                # Minutes. The margin lets figflow's timeout, which is a result, come first.
                "runtime": math.ceil(settings["timeout"] / 60) + 5,
            }[what]

        return amount

    def _read(self, wildcards: Any) -> Any:
        if (order := atomic.read_cached(self.order(wildcards))) is None:
            raise FigflowError("a point cannot be asked for by name. Run `snakemake trials`.")
        return order
