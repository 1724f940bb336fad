"""The `.wandb` files in which W&B keeps each run, offline or not."""

from __future__ import annotations

import itertools
import json
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from figflow.errors import FigflowError
from figflow.files import extras
from figflow.files.streams import opened
from figflow.lazy import pd
from figflow.readers import GENERIC, NO, SURE
from figflow.readers.trackers.logged import FIELDS, LoggedRun, add_runs, within
from figflow.spec.reading import Reading
from figflow.tables.sink import Sink

FORMAT = "wandb"
_MAGIC = b":W&B\xe1\xbe\x00"
_BLOCK_BYTES = 2**15
_PIECE = struct.Struct("<IHB")  # a checksum, a length and one of these:
_WHOLE, _FIRST, _MIDDLE, _LAST = 1, 2, 3, 4
_WORDS = ("NaN", "Infinity", "-Infinity")


def _files(folder: Path) -> Iterator[Path]:
    return (path for path in within(folder) if path.suffix == ".wandb")


def detect(path: Path, head: str) -> int:
    if path.is_dir():
        return GENERIC if any(_files(path)) else NO
    return SURE if path.suffix == ".wandb" or head.startswith(":W&B") else NO


def _records(path: Path, out: Sink) -> Iterator[bytes]:
    """A log in LevelDB's layout. W&B's package has its messages, but no longer a reader of it."""
    pieces: list[bytes] = []
    with opened(path) as (raw, stream):
        blocks, total = iter(lambda: stream.read(_BLOCK_BYTES), b""), max(path.stat().st_size, 1)
        for number, block in enumerate(blocks):
            if not number and not block.startswith(_MAGIC[: len(block)]):
                raise FigflowError(f"{path}: is no W&B run, or one of a later version")
            at = 0 if number else len(_MAGIC)
            while len(block) - at >= _PIECE.size and (block[at + 6] or any(block[at:])):
                stated, size, kind = _PIECE.unpack_from(block, at)
                data = block[at + _PIECE.size : at + _PIECE.size + size]
                if len(data) < size and at + _PIECE.size + size <= _BLOCK_BYTES:
                    pieces = [data]
                    break
                sound = zlib.crc32(data, zlib.crc32(bytes([kind]))) == stated
                if not sound or bool(pieces) != (kind in (_MIDDLE, _LAST)):
                    raise FigflowError(f"{path}: is damaged at byte {number * _BLOCK_BYTES + at:,}")
                pieces.append(data)
                at += _PIECE.size + size
                if kind in (_WHOLE, _LAST):
                    yield b"".join(pieces)
                    pieces = []
            out.progress(path, raw.tell() / total)
    if pieces:
        out.drop(path, "cut short", 1)
        out.note(f"{path}: its last record is cut short, and was skipped.")


def _fields(items: Any) -> dict[str, Any]:
    """Nested keys are joined with dots. Media, tables and histograms are left out."""
    found = {item.key or ".".join(item.nested_key): json.loads(item.value_json) for item in items}
    while nested := [key for key, value in found.items() if isinstance(value, dict)]:
        for key in nested:
            found |= {f"{key}.{inner}": value for inner, value in found.pop(key).items()}
    media = tuple(key.removesuffix("_type") for key in found if key.endswith("._type"))
    return {key: value for key, value in found.items() if not key.startswith(media)}


def _run(path: Path, out: Sink) -> LoggedRun:
    record_of = extras.load("wandb.proto.wandb_internal_pb2", path).Record.FromString
    name, key, values, parameters = "", path.stem.removeprefix("run-"), [], dict[str, Any]()
    steps = itertools.count()
    for record in map(record_of, _records(path, out)):
        kind = record.WhichOneof("record_type")
        if kind == "run":
            name, key = record.run.display_name or name, record.run.run_id or key
            parameters |= {"group": record.run.run_group} if record.run.run_group else {}
        if kind in ("run", "config"):
            parameters |= _fields((record.run if kind == "run" else record).config.update)
        elif kind == "history":
            row, counted = _fields(record.history.item), next(steps)
            step = record.history.step.num if record.history.HasField("step") else counted
            step, time = row.get("_step", step), row.get("_timestamp", 0)
            values += [
                (measure, step, time, float(value))
                for measure, value in row.items()
                if measure[:1] != "_" and (isinstance(value, int | float) or value in _WORDS)
            ]
    parameters = {each: value for each, value in parameters.items() if each[:1] != "_"}
    return LoggedRun(name, pd.DataFrame(values, columns=FIELDS), parameters, key)


def read(path: Path, options: Reading, out: Sink) -> None:
    runs: dict[str, LoggedRun] = {}
    for file in _files(path) if path.is_dir() else [path]:
        run = _run(file, out)
        if earlier := runs.get(run.key):  # it was resumed
            parts = [each.values for each in (earlier, run) if len(each.values)] or [run.values]
            run.values = pd.concat(parts, ignore_index=True).drop_duplicates()
            run.name, run.parameters = run.name or earlier.name, earlier.parameters | run.parameters
        runs[run.key] = run
    for run in runs.values():
        run.name = run.name or run.key
    add_runs(path, [*runs.values()], options, out)
