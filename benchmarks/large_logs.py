"""Large Salus runs, made by repeating the recorded SRTF run a minute later each time."""

from __future__ import annotations

import bz2
import re
from datetime import datetime, timedelta
from pathlib import Path

RECORDING = Path(__file__).parent.parent / "data" / "sharing" / "srtf"
JOBS = 30


def _later(text: bytes, minutes: int) -> bytes:
    """The recording spans two minutes of the clock, so the later one moves first."""
    start = datetime.fromisoformat(text[:17].lstrip(b"[")[:16].decode())
    for minute in (1, 0):
        old, new = (start + timedelta(minutes=minute + shift) for shift in (0, minutes))
        text = text.replace(f"{old:%F %R}:".encode(), f"{new:%F %R}:".encode())
    return text


def _renamed(text: bytes, copy: int) -> bytes:
    return re.sub(rb"(?<=iter\.)\d+", lambda job: b"%d" % (int(job[0]) + copy * JOBS), text)


def write(folder: Path, lines: int) -> int:
    """Write a run whose allocator log has at least this many lines, and return how many."""
    folder.mkdir(parents=True)
    logs = {
        "alloc.output": bz2.decompress((RECORDING / "alloc.output.bz2").read_bytes()),
        "server.output": (RECORDING / "server.output").read_bytes(),
        "client.output": (RECORDING / "client.output").read_bytes(),
    }
    each = logs["alloc.output"].count(b"\n")
    copies = -(-lines // each)
    for copy in range(copies):
        tag = b"%03x" % copy
        for name, text in logs.items():
            text = _later(text, copy).replace(b'"sess":"', b'"sess":"' + tag)
            with (folder / name).open("ab") as file:
                file.write(_renamed(text, copy) if name == "client.output" else text)
        for log in RECORDING.glob("*iter.*.output"):
            text = _later(log.read_bytes(), copy).replace(b"handle ", b"handle " + tag)
            (folder / _renamed(log.name.encode(), copy).decode()).write_bytes(text)
    return copies * each
