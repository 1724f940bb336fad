"""Logs of `nvidia-smi --query-gpu=... --format=csv`."""

from __future__ import annotations

import re
from pathlib import Path
from typing import TYPE_CHECKING

from figflow.errors import FigflowError
from figflow.lazy import np, pa, pc
from figflow.memory.sampled import level_changes
from figflow.readers import NO, SURE
from figflow.readers.table.convert import read_whole
from figflow.readers.table.layout import leading_names
from figflow.readers.table.naming import Role
from figflow.readers.table.numerals import flags
from figflow.readers.table.sources import open_table

if TYPE_CHECKING:
    from figflow.spec.reading import Reading
    from figflow.tables.sink import Sink

FORMAT = "nvidia-smi"

_ROLES = {
    "time": Role("instant", "timestamp"),
    "device": Role("key", "index gpu gpu_index uuid gpu_uuid pci_bus_id gpu_bus_id"),
    "utilization_percent": Role("number", "utilization_gpu utilization", "%"),
    "memory_bytes": Role("number", "memory_used memory_used_bytes memory", "MiB"),
    "power_w": Role("number", "power_draw power_draw_w power", "W"),
    "utilization_memory_percent": Role("number", "utilization_memory", "%"),
    **{
        f"memory_{name}_bytes": Role("number", f"memory_{name}", "MiB")
        for name in ("total", "free", "reserved")
    },
}
_FIELD = re.compile(
    r"(memory_(used|total|free)_mib|utilization_(gpu|memory)(_percent)?|power_draw_w"
    r"|temperature_gpu)"
)
_HEADERLESS = re.compile(r"\d{4}/\d\d/\d\d \d\d:\d\d:\d\d\.\d{3}, |\d[^\n]*, \d+ MiB\b")
_BURST_NS = 20 * 10**6  # one sample of several GPUs is spread over a few milliseconds


def detect(path: Path, head: str) -> int:
    if head.lstrip().startswith(("{", "[")):
        return NO
    # Each of the tool's own fields has a dot, which sets it apart from a user's `memory_used_mib`.
    dotted = re.search(r"(?i)(memory|utilization|power|temperature)\.[a-z]", head[:8192])
    named = dotted and any(_FIELD.fullmatch(name) for row in leading_names(head) for name in row)
    return SURE if named or _HEADERLESS.match(head.lstrip("\0\r\n ")) else NO


def read(path: Path, options: Reading, out: Sink) -> None:
    source = open_table(path, options, out)
    table, lines = read_whole(source, options, out, _ROLES)
    timed = "time" in table.column_names
    if timed and table["time"].null_count:
        line = lines[flags(table["time"].is_null())][0]
        raise FigflowError(f"{source.place(line)}: the sample has no time. Mend or delete it.")
    devices = _devices(table, path, options, out)
    table = table.drop_columns([name for name in ("device", "line") if name in table.column_names])
    table = table.append_column("device", devices).append_column("line", pa.array(lines))
    _note_mixed_logs(table, path, out)
    if not timed:
        sample = pa.array(devices.to_pandas().groupby(np.asarray(devices)).cumcount())
        table = table.append_column("sample", sample)
        if options.interval:
            table = table.append_column("time", pc.multiply(sample, options.interval))
    instants = ["time"] if "time" in table.column_names else []
    out.add("rows", table, path, instants=instants, ordered=timed)
    if "memory_bytes" not in table.column_names or table["memory_bytes"].null_count == len(table):
        why = "The log has no memory.used. Add it to --query-gpu, or name it in `columns`."
        out.facts["absent"] = {"memory": why}
    elif not instants:
        why = "The log has no timestamps. Set `interval` to the time between its samples."
        out.facts["absent"] = {"memory": why}
    else:
        samples = table.select(["time", "device", "memory_bytes", "line"])
        memory = level_changes(samples, "memory_bytes", by="device")
        out.add("memory", memory, path, instants=instants, ordered=timed)


def _devices(table: pa.Table, path: Path, options: Reading, out: Sink) -> pa.Array:
    if "device" in table.column_names:
        named = table["device"].combine_chunks()
        if named.null_count:
            raise FigflowError(f"{path}: {named.null_count} sample(s) have no GPU index")
        if named.type == pa.string():
            return named
    else:
        named = pa.array(np.arange(len(table)) % (options.devices or _count(table, path, out)))
    return pc.binary_join_element_wise("cuda", named.cast(pa.string()), ":")


def _count(table: pa.Table, path: Path, out: Sink) -> int:
    """How many GPUs a log with no index covers. Each sample is a burst with a line for each."""
    if "time" not in table.column_names:
        out.note(f"{path}: has no GPU index, so it was read as one GPU; `devices` changes that.")
        return 1
    if not pa.types.is_timestamp(table["time"].type):
        return 1
    gaps = np.abs(np.diff(table["time"].cast(pa.timestamp("ns")).cast(pa.int64()).to_numpy()))
    if not len(gaps) or (np.median(gaps) > _BURST_NS and gaps.min() > _BURST_NS):
        return 1
    apart = gaps > min(np.percentile(gaps, 95) / 2, 5 * _BURST_NS)
    if apart.mean() > 0.75:
        return 1
    sizes = np.diff(np.r_[0, np.flatnonzero(apart) + 1, len(table)])
    if len(sizes) < 3 or (sizes[:-1] != sizes[0]).any() or sizes[-1] > sizes[0]:
        raise FigflowError(
            f"{path}: has no GPU index, and its times do not show how many GPUs take turns in it. "
            "Set `devices` to their number."
        )
    out.note(f"{path}: has no GPU index; its times show {sizes[0]} GPUs, taken to be in order.")
    return int(sizes[0])


def _note_mixed_logs(table: pa.Table, path: Path, out: Sink) -> None:
    if "name" in table.column_names:
        kinds = table.group_by("device").aggregate([("name", "count_distinct")])
        if pc.max(kinds["name_count_distinct"]).as_py() > 1:
            out.note(f"{path}: one index names several GPUs. Did two machines write to this file?")
