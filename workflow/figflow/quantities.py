"""Durations and byte counts as people write them: `250ms`, `12 GiB`, `1e9`."""

from __future__ import annotations

import math
import re

SECONDS = {"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "ms": 1e-3, "s": 1.0}
SECONDS |= {"min": 60.0, "h": 3600.0, "d": 86400.0}
BYTES = {"B": 1, "kB": 10**3, "KB": 10**3, "MB": 10**6, "GB": 10**9, "TB": 10**12}
BYTES |= {"KiB": 2**10, "MiB": 2**20, "GiB": 2**30, "TiB": 2**40}

_QUANTITY = re.compile(r"\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*([^\d\s]*)\s*")


def _scaled(value: object, units: dict[str, float] | dict[str, int], example: str) -> float:
    found = None if isinstance(value, bool) else _QUANTITY.fullmatch(str(value))
    scales = {"": 1} | {unit.lower(): scale for unit, scale in units.items()}
    if found and found[2].lower() in scales and math.isfinite(float(found[1])):
        return float(found[1]) * scales[found[2].lower()]
    raise ValueError(f"{value!r} is not {example}; the units are {', '.join(units)}")


def seconds(value: object) -> float:
    """A duration in seconds. A bare number is seconds."""
    return round(_scaled(value, SECONDS, "a duration such as 7.3s"), 9)


def byte_count(value: object) -> int:
    """A size in bytes. A bare number is bytes."""
    return round(_scaled(value, BYTES, "a size such as 12GiB"))
