"""Recordings on disk: compressed, with no date or name inside the container."""

from __future__ import annotations

import lzma
from pathlib import Path


def write_xz(path: Path, data: bytes) -> None:
    # A long search for matches halves an allocation log, whose iterations repeat each other.
    tuning = {"id": lzma.FILTER_LZMA2, "preset": 6, "nice_len": 273, "lc": 4, "pb": 0}
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(lzma.compress(data, filters=[tuning]))
