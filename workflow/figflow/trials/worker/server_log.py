"""A sharing server's logs in Salus's formats, in UTC. They are kept in memory until the end."""

from __future__ import annotations

import json
import time
from collections import defaultdict, deque
from functools import cache
from pathlib import Path
from typing import Any

from figflow.trials.worker.meters import Meter
from figflow.trials.worker.packing import write_xz

Event = tuple[int, int, str, dict[str, Any]]  # Unix nanoseconds, lane, name, fields


class ServerLog:
    def __init__(self, meter: Meter) -> None:
        self.meter = meter
        self.decisions: list[Event] = []
        self.iterations: list[Event] = []
        # For each lane's key: how many allocations had been made when a session took it over.
        self.turns: dict[int, deque[tuple[int, int, str]]] = defaultdict(deque)

    def start(self) -> None:
        self.meter.reset_peak()
        self.before = self.meter.counters()
        self.meter.record()

    def decision(self, name: str, lane: int, session: str) -> None:
        self.decisions.append((time.time_ns(), lane, name, {"laneId": lane, "sess": session}))

    def iteration(self, name: str, lane: int, session: str, step: int) -> None:
        fields = {"mainIter": True, "sess": session, "stepId": step}
        self.iterations.append((time.time_ns(), lane, name, fields))

    def hand_over(self, key: int, lane: int, session: str) -> None:
        """The lane's allocations are this session's from now on.

        They are told apart by count, not by time: the allocator has a clock of its own.
        """
        if not self.turns[key] or self.turns[key][-1][2] != session:
            made = self.meter.counters()["allocations"] - self.before["allocations"]
            self.turns[key].append((made, lane, session))

    def write(self, folder: Path) -> dict[str, int]:
        """Returns the allocator's counters, less what it held before the first job."""
        after, held = self.meter.counters(), self.before["requested_bytes"]
        events = self.iterations + self._allocations()
        (folder / "server.output").write_text(_text(self.decisions, "[default] [I]"))
        write_xz(folder / "alloc.output.xz", _text(events, "[alloc] [T]").encode())
        return {name: after[name] - held for name in ("requested_bytes", "peak_requested_bytes")}

    def _allocations(self) -> list[Event]:
        events: list[Event] = []
        owners: dict[int, tuple[int, str]] = {}
        made = when = 0
        for change in self.meter.changes():
            when, owner = max(when, change.time_ns), None  # sorting must keep the true order
            if change.change_bytes < 0:
                owner = owners.pop(change.address, None)
            else:
                turns = self.turns[change.lane]
                while len(turns) > 1 and turns[1][0] <= made:
                    turns.popleft()
                made += 1
                if turns:  # not so for a thread or stream that a workload started by itself
                    owner = owners[change.address] = turns[0][1:]
            if owner:
                fields = {"allocator": self.meter.allocator, "ptr": change.address}
                fields |= {"sess": owner[1], "size": abs(change.change_bytes)}
                name = "alloc" if change.change_bytes > 0 else "dealloc"
                events.append((when, owner[0], name, fields))
        return events


@cache
def _second(unix: int) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime(unix))


def _text(events: list[Event], channel: str) -> str:
    encode = json.JSONEncoder(separators=(",", ":")).encode
    return "".join(
        f"[{_second(ns // 10**9)}.{ns // 1000 % 10**6:06d}] [{lane}] {channel} "
        f"event: {name} {encode(fields)}\n"
        for ns, lane, name, fields in sorted(events, key=lambda event: event[0])
    )
