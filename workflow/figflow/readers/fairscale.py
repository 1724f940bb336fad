"""Traces of FairScale's `LayerwiseMemoryTracker`: one entry for each call of a leaf module."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from figflow.errors import FigflowError
from figflow.files.json_text import expecting, load, whole_number
from figflow.lazy import pa
from figflow.readers import NO, SURE

if TYPE_CHECKING:
    from figflow.spec.reading import Reading
    from figflow.tables.sink import Sink

FORMAT = "fairscale"

_BYTES = {
    "allocated_bytes": "allocated",
    "reserved_bytes": "reserved",
    "activation_bytes": "memory_activations",
    "change_bytes": "memory_diff",
    "parameter_bytes": "module_params",
    "gathered_bytes": "all_gathered",
    "cumulative_gathered_bytes": "cumul_all_gathered",
}


def detect(path: Path, head: str) -> int:
    keys = '"module_name"' in head and '"is_forward"' in head
    return SURE if keys and head.lstrip().startswith(("{", "[")) else NO


def _row(entry: dict[str, Any]) -> dict[str, Any]:
    forward = {"true": True, "false": False}.get(str(entry["is_forward"]).lower())
    if forward is None:
        raise ValueError(f"is_forward is {entry['is_forward']!r:.40}, not true or false")
    values = entry | entry["event"]
    return {"module": str(entry["module_name"]), "phase": "forward" if forward else "backward"} | {
        column: whole_number(values[key]) if forward or key != "memory_diff" else None
        for column, key in _BYTES.items()
    }


def read(path: Path, options: Reading, out: Sink) -> None:
    document = load(path)
    with expecting(path, "a FairScale trace"):
        entries = list(document if isinstance(document, list) else document["traces"])
    if not entries:
        raise FigflowError(f"{path}: the trace is empty. Run the model while the tracker is on.")
    rows, backward = [], False
    for step, entry in enumerate(entries):
        with expecting(path, f"a FairScale trace (entry {step + 1})"):
            row = _row(entry)
        backward |= row["phase"] == "backward"
        rows.append(row | {"step": step, "recomputed": backward and row["phase"] == "forward"})
    schema = {"step": pa.int64(), "module": pa.string(), "phase": pa.string()}
    schema |= {"recomputed": pa.bool_()} | dict.fromkeys(_BYTES, pa.int64())
    with expecting(path, "a FairScale trace"):
        out.add("layers", pa.Table.from_pylist(rows, pa.schema(schema)), path)
