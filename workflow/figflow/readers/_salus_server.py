"""Salus server and allocator logs: blocks of lines to allocation rows and other events.

Almost every line of a large log is an `alloc` or `dealloc` event. Those are picked out with array
operations and their JSON goes to Arrow's parser; only the rest meet Python one by one.
"""

from __future__ import annotations

import json
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from figflow.errors import FigflowError, place
from figflow.lazy import np, pa, pc
from figflow.readers._streams import Block, decode

STAMP = r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d(?:[.,]\d{1,9})?"
PREFIX = rf"\[({STAMP})\]\s+\[\d+\]\s+\[[^\]]*\]\s+\[\w+\]\s+"
_LINE = re.compile(rf"[\s\0]*{PREFIX}(.*)")
_EVENT = re.compile(r"event:\s*(\w+)\s*(.*)")
_DAMAGED = re.compile(r"event:\s*\w+\s*\{|TFAllocator (?:allocated|deallocating)")
_TICKET = re.compile(r"Pre allocated AllocationTicket\((\d+),.*for session=(\w+)")
_OWNER = r"using allocator (?P<device>[^@\s]+)\S* with AllocationTicket\((?P<ticket>\d+)[^)]*?(?:sess=(?P<sess>\w+))?\)"
_ADDRESS = r"(?P<address>0x[0-9a-fA-F]{1,16}|0)"
_OLD = {
    1: rf"TFAllocator allocated (?P<size>\d{{1,18}}) bytes of memory at {_ADDRESS} .*?{_OWNER}",
    -1: rf"TFAllocator deallocating memory at {_ADDRESS} size (?P<size>\d{{1,18}}) {_OWNER}",
}
_SIGNS = {"alloc": 1, "dealloc": -1}
_STAMP_BYTES = 26


@dataclass
class Parsed:
    # Columns: line, time, sign, size, ptr, allocator, sess, ticket.
    allocations: pa.Table
    events: list[tuple[int, int, str, dict[str, Any]]] = field(default_factory=list)
    tickets: dict[str, str] = field(default_factory=dict)
    maps: list[tuple[int, int, str]] = field(default_factory=list)


def _schema() -> pa.Schema:
    whole, text = pa.int64(), pa.string()
    return pa.schema(
        {"line": whole, "time": whole, "sign": pa.int8(), "size": whole, "ptr": pa.uint64()}
        | {"allocator": text, "sess": text, "ticket": text}
    )


def nanoseconds(stamp: str, path: Path, line: int) -> int:
    try:
        if not 1678 < int(stamp[:4]) < 2262:
            raise ValueError
        return int(np.datetime64(stamp.replace(",", "."), "ns").astype(np.int64))
    except ValueError:
        raise FigflowError(f"{place(path, line)}: '{stamp}' is not a date and time") from None


def _windows(data: np.ndarray, starts: np.ndarray, width: int) -> np.ndarray:
    """The `width` bytes from each start, as fixed-width strings."""
    view = np.ndarray((len(data) - width + 1,), f"S{width}", data, strides=(1,))
    return view[np.clip(starts, 0, len(view) - 1)]


def _slices(buffer: pa.Buffer, starts: np.ndarray, ends: np.ndarray) -> pa.Array:
    edges = np.column_stack([starts, ends]).ravel().astype(np.int32)
    pieces = pa.Array.from_buffers(pa.string(), len(edges) - 1, [None, pa.py_buffer(edges), buffer])
    return pieces.take(_array(np.arange(0, len(edges), 2)))


def _array(values: np.ndarray) -> pa.Array:
    """As `pa.array`, which would spend a third of a second importing pandas."""
    kind = pa.from_numpy_dtype(values.dtype)
    return pa.Array.from_buffers(kind, len(values), [None, pa.py_buffer(values)])


def _times(buffer: pa.Buffer, starts: np.ndarray) -> pa.Array:
    stamps = _slices(buffer, starts + 1, starts + 1 + _STAMP_BYTES)
    return stamps.cast(pa.timestamp("ns")).cast(pa.int64())


def _json_rows(block: Block, starts: np.ndarray, ends: np.ndarray, stamped: np.ndarray) -> pa.Table:
    import pyarrow.json

    data, buffer = np.frombuffer(block.data, np.uint8), pa.py_buffer(block.data)
    braces = np.append(np.flatnonzero(data == ord("{")), len(data) - 1)
    opening = braces[np.searchsorted(braces, starts)]
    before = _windows(data, opening - 17, 17)
    frees = before == b"] event: dealloc "
    allocs = _windows(data, opening - 15, 15) == b"] event: alloc "
    rows = np.flatnonzero(stamped & (opening < ends) & (allocs | frees))
    if not len(rows):
        return _schema().empty_table()
    bodies = _slices(buffer, opening[rows], ends[rows] + 1)
    fields = pa.schema([_schema().field(name) for name in ("size", "ptr", "allocator", "sess")])
    size = int((ends[rows] + 1 - opening[rows]).sum())
    table = pyarrow.json.read_json(
        pa.BufferReader(bodies.buffers()[2][:size]),
        pyarrow.json.ReadOptions(use_threads=False, block_size=size + 1),
        pyarrow.json.ParseOptions(explicit_schema=fields, unexpected_field_behavior="ignore"),
    )
    complete = not any(table[name].null_count for name in ("size", "ptr", "allocator"))
    if len(table) != len(rows) or not complete or pc.min(table["size"]).as_py() < 0:
        raise ValueError("the slow path names the line")
    signs = np.where(frees[rows], -1, 1).astype(np.int8)
    columns = [_array(rows + block.first_line), _times(buffer, starts[rows]), _array(signs)]
    return pa.table([*columns, *table.columns, pa.nulls(len(rows), pa.string())], schema=_schema())


def _old_rows(
    block: Block, starts: np.ndarray, ends: np.ndarray, stamped: np.ndarray
) -> list[pa.Table]:
    buffer, tables = pa.py_buffer(block.data), []
    lines = _slices(buffer, starts, ends)
    for sign, pattern in _OLD.items():
        word = "] TFAllocator allocated " if sign > 0 else "] TFAllocator deallocating "
        rows = np.flatnonzero(stamped & pc.match_substring(lines, word).to_numpy(False))
        found = pc.extract_regex(lines.take(rows), pattern)
        rows, found = rows[found.is_valid().to_numpy(False)], found.drop_null()
        sess = found.field("sess")
        columns = [
            rows + block.first_line,
            _times(buffer, starts[rows]) if len(rows) else [],
            np.full(len(rows), sign, np.int8),
            found.field("size").cast(pa.int64()),
            found.field("address").cast(pa.uint64()),
            found.field("device"),
            pc.if_else(pc.equal(sess, ""), pa.scalar(None, pa.string()), sess),
            found.field("ticket"),
        ]
        tables.append(pa.table(columns, schema=_schema()))
    return tables


def parse(path: Path, block: Block) -> Parsed:
    raw = block.data + b"\n" if block.cut else block.data
    data = np.frombuffer(raw, np.uint8)
    ends = np.flatnonzero(data == 10)
    starts = np.concatenate([[0], ends[:-1] + 1])
    tables, slow = [], np.ones(len(starts), bool)
    if not block.cut and len(data) > 64:
        closers = data[np.minimum(starts + _STAMP_BYTES + 1, len(data) - 1)]
        stamped = (data[starts] == ord("[")) & (closers == ord("]")) & (ends - starts > 40)
        try:
            tables = [_json_rows(block, starts, ends, stamped)]
            if len(tables[0]) < len(starts) / 2 and b"TFAllocator" in raw:
                tables += _old_rows(block, starts, ends, stamped)
        except (ValueError, pa.ArrowException):
            tables = []
    for table in tables:
        slow[np.from_dlpack(table["line"].combine_chunks()) - block.first_line] = False
    parsed, rows = Parsed(_schema().empty_table()), []
    for n in np.flatnonzero(slow).tolist():
        if row := _parse_line(path, block.first_line + n, decode(raw[starts[n] : ends[n]]), parsed):
            rows.append(dict(zip(_schema().names, row, strict=True)))
    tables = [table for table in tables if len(table)]
    tables += [pa.Table.from_pylist(rows, _schema())] if rows else []
    if tables:
        parsed.allocations = pa.concat_tables(tables).sort_by("line") if tables[1:] else tables[0]
    return parsed


def _parse_line(path: Path, line: int, text: str, parsed: Parsed) -> tuple[Any, ...] | None:
    found = _LINE.match(text)
    if found is None:
        if _DAMAGED.search(text):
            raise FigflowError(f"{place(path, line)}: an event has lost its time: {text[:120]!r}")
        return None
    message = found[2].rstrip()
    if event := _EVENT.match(message):
        time, name = nanoseconds(found[1], path, line), event[1]
        fields = _fields(path, line, name, event[2])
        if isinstance(fields.get("memmap"), str):
            parsed.maps.append((line, time, fields["memmap"]))
        if name in _SIGNS:
            sess = None if fields.get("sess") is None else str(fields["sess"])
            return (
                line,
                time,
                _SIGNS[name],
                fields["size"],
                fields["ptr"],
                fields["allocator"],
                sess,
                None,
            )
        parsed.events.append((line, time, name, fields))
    elif message.startswith(("TFAllocator allocated", "TFAllocator deallocating")):
        sign = 1 if message.startswith("TFAllocator allocated") else -1
        if not (old := re.match(_OLD[sign], message)):
            raise FigflowError(f"{place(path, line)}: the allocation is damaged: {message[:160]!r}")
        time, size, address = (
            nanoseconds(found[1], path, line),
            int(old["size"]),
            int(old["address"], 16),
        )
        return line, time, sign, size, address, old["device"], old["sess"], old["ticket"]
    elif ticket := _TICKET.match(message):
        parsed.tickets[ticket[1]] = ticket[2]
    elif "mem map: " in message:
        parsed.maps.append(
            (line, nanoseconds(found[1], path, line), message.partition("mem map: ")[2])
        )
    return None


def _fields(path: Path, line: int, name: str, body: str) -> dict[str, Any]:
    try:
        fields = json.loads(body)
    except (ValueError, RecursionError):
        fields = None
    if not isinstance(fields, dict):
        raise FigflowError(
            f"{place(path, line)}: the JSON of this `{name}` event is damaged: {body[:120]!r}. "
            "Mend or remove the line."
        )
    if name in _SIGNS:
        for key, limit in (("ptr", 2**64), ("size", 2**63)):
            if type(fields.get(key)) is not int or not 0 <= fields[key] < limit:
                raise FigflowError(
                    f"{place(path, line)}: `{key}` should be a whole number, but is {fields.get(key)!r}"
                )
        if not isinstance(fields.get("allocator"), str):
            raise FigflowError(f"{place(path, line)}: this `{name}` event names no `allocator`")
    return fields
