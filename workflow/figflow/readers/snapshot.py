"""PyTorch memory snapshots, from `torch.cuda.memory._dump_snapshot`."""

from __future__ import annotations

import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from figflow.errors import FigflowError
from figflow.files.pickles import load_plain
from figflow.files.streams import plain_name, read_bytes
from figflow.lazy import np, pa
from figflow.readers import NO, SURE

if TYPE_CHECKING:
    from figflow.spec.reading import Reading
    from figflow.tables.sink import Sink

FORMAT = "snapshot"

# `free_requested` is left out: `free_completed` follows it for the same bytes.
_SIGNS = {
    "memory": {"alloc": 1, "free_completed": -1, "free": -1},
    "reserved": {"segment_alloc": 1, "segment_map": 1, "segment_free": -1, "segment_unmap": -1},
}
_ACTIONS = {*_SIGNS["memory"], *_SIGNS["reserved"], "free_requested", "oom"}
_INSIDE_TORCH = re.compile(r"(^|[/\\])torch[/\\]")
_MAX_FRAMES = 500
_NO_HISTORY = (
    "The snapshot has no history, so it gives a memory map but no timeline. Call "
    "torch.cuda.memory._record_memory_history() before the code to measure, then dump it again."
)

Record = dict[str, Any]


def detect(path: Path, head: str) -> int:
    named = plain_name(path).lower().endswith((".pickle", ".pkl")) and not path.is_dir()
    pickled = head[:1] == "\ufffd" and head[1:2] in "\2\3\4\5" and "segments" in head[:64]
    return SURE if named or pickled else NO


def read(path: Path, options: Reading, out: Sink) -> None:
    data = read_bytes(path)
    snapshot = load_plain(data, path)
    if isinstance(snapshot, list):  # torch.cuda.memory_snapshot() gives only the segments
        snapshot = {"segments": snapshot}
    try:
        segments, traces = snapshot["segments"], snapshot.get("device_traces", [])
        # A pickle can repeat a whole list by reference, at two bytes a time.
        if sum(map(len, traces)) + sum(len(s["blocks"]) for s in segments) > len(data):
            raise ValueError("it has more records than bytes")
        if segments:
            out.add("chunks", _chunks(segments), path)
        _add_history(segments, traces, path, out)
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as error:
        reason = f"it has no {error}" if isinstance(error, KeyError) else error
        raise FigflowError(
            f"{path}: not a PyTorch memory snapshot ({reason}). "
            "Write one with torch.cuda.memory._dump_snapshot."
        ) from None


def _owner(block: Record, pool: str) -> str:
    """The innermost Python frame outside PyTorch, or else the pool."""
    for frame in block.get("frames", [])[:_MAX_FRAMES]:
        file = frame["filename"]
        if file.endswith(".py") and not _INSIDE_TORCH.search(file):
            name = file.replace("\\", "/").rpartition("/")[2]
            return f"{name}:{frame['line']:d} {frame['name']:.200s}"
    return pool


def _chunks(segments: list[Record]) -> pa.Table:
    rows = []
    for segment in segments:
        pool = f"{segment.get('segment_type', 'default'):.40s} pool"
        address = segment["address"]
        shared = {"map": 0, "device": f"cuda:{segment.get('device', 0):d}"}
        shared["region"] = f"{pool} {address:#x}"
        for block in segment["blocks"]:
            address, used = block.get("address", address), block["state"] != "inactive"
            rows.append(
                shared
                | {"address": address, "size_bytes": block["size"], "used": used}
                | {"owner": _owner(block, pool) if used else None}
                | {"requested_bytes": block.get("requested_size", block["size"]) if used else None}
            )
            address += block["size"]
    schema = {"map": pa.int64(), "device": pa.string(), "region": pa.string()}
    schema |= {"address": pa.int64(), "size_bytes": pa.int64(), "used": pa.bool_()}
    schema |= {"owner": pa.string(), "requested_bytes": pa.int64()}
    table = pa.Table.from_pylist(rows, pa.schema(schema))
    return table.sort_by([("device", "ascending"), ("address", "ascending")])


def _end_levels(segments: list[Record]) -> dict[str, int]:
    used = [b for segment in segments for b in segment["blocks"] if b["state"] != "inactive"]
    return {
        "memory": sum(block.get("requested_size", block["size"]) for block in used),
        "reserved": sum(segment["total_size"] for segment in segments),
    }


def _add_history(segments: list[Record], traces: list[list[Record]], path: Path, out: Sink) -> None:
    traces = [[event for event in trace if event["action"] in _ACTIONS] for trace in traces]
    # With recording off, the allocator still keeps its latest event.
    if max(map(len, traces), default=0) <= 1:
        if not segments:
            raise FigflowError(f"{path}: the snapshot is empty. Was the model on a GPU?")
        out.facts["absent"] = dict.fromkeys(_SIGNS, _NO_HISTORY)
        return
    timed = all("time_us" in event for trace in traces for event in trace)
    if not timed:
        out.facts["time_unit"] = "events"
        out.note(f"{path}: the snapshot has no times, so its events are numbered instead.")
    for index, events in enumerate(traces):
        if not events:
            continue
        times = pa.array(np.arange(len(events)))
        if timed:
            # The list has the true order, which a sort by time must keep.
            stamps = np.maximum.accumulate(np.array([e["time_us"] for e in events], np.int64))
            times = pa.array(stamps, pa.timestamp("us", "UTC"))
        device = f"cuda:{index}"
        levels = _end_levels([s for s in segments if s.get("device", 0) == index])
        for table, signs in _SIGNS.items():
            rows = _changes(events, times, signs, levels[table], device)
            if len(rows):
                rows = rows.drop_columns("expandable" if table == "memory" else ["event", "owner"])
                out.add(table, rows, path, instants=["time"])
        if failed := [at for at, event in enumerate(events) if event["action"] == "oom"]:
            marks = {"mark": ["oom"] * len(failed), "device": [device] * len(failed)}
            out.add("marks", {"time": times.take(failed)} | marks, path, instants=["time"])


def _changes(
    events: list[Record], times: pa.Array, signs: dict[str, int], end_level: int, device: str
) -> pa.Table:
    """Recording may start late or wrap around, so the opening level is found from the last."""
    at = [index for index, event in enumerate(events) if event["action"] in signs]
    changes = [signs[events[index]["action"]] * int(events[index]["size"]) for index in at]
    addresses = [events[index].get("addr") for index in at]
    kinds = ["alloc" if change > 0 else "free" for change in changes]
    expandable = [events[index]["action"].endswith("map") for index in at]
    owners, held = [], {}
    for index, address, change in zip(at, addresses, changes, strict=True):
        if change > 0:
            held[address] = _owner(events[index], "") or None
        owners.append(held.get(address))
    if opening := end_level - sum(changes):
        owners, expandable = [None, *owners], [False, *expandable]
        at, changes = [0, *at], [opening, *changes]
        addresses, kinds = [None, *addresses], ["level", *kinds]
    return pa.table(
        {
            "time": times.take(pa.array(at, pa.int64())),
            "change_bytes": pa.array(changes, pa.int64()),
            "event": pa.array(kinds, pa.string()),
            "device": pa.repeat(device, len(at)),
            "address": pa.array(addresses, pa.int64()),
            "owner": pa.array(owners, pa.string()),
            "expandable": pa.array(expandable, pa.bool_()),
        }
    )
