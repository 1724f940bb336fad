"""Units of memory and time, and numbers written in them."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal

BINARY = {"B": 1.0, "KiB": 2.0**10, "MiB": 2.0**20, "GiB": 2.0**30, "TiB": 2.0**40, "PiB": 2.0**50}
DECIMAL = {"B": 1.0, "kB": 1e3, "MB": 1e6, "GB": 1e9, "TB": 1e12, "PB": 1e15}
SECONDS = {"ns": 1e-9, "\N{MICRO SIGN}s": 1e-6, "ms": 1e-3, "s": 1.0}


@dataclass(frozen=True)
class Quantity:
    """The units of bytes or of seconds."""

    name: str
    sizes: Mapping[str, float]
    spellings: Mapping[str, str]  # lower case

    def find(self, word: str) -> str | None:
        """The unit that a word names, if any."""
        return word if word in self.sizes else self.spellings.get(word.lower())

    def unit(self, word: str) -> str:
        """The unit that a word must name."""
        if found := self.find(str(word).strip()):
            return found
        systems = ", or binary or decimal" if self is MEMORY else ""
        raise ValueError(
            f"{word!r} is not a unit of {self.name}; use one of {', '.join(self.sizes)}{systems}"
        )

    def named_in(self, label: str) -> str | None:
        """The unit that a label states: `Memory (MB)`, `Time [ms/step]`, `Time in hours`."""
        stated = re.findall(r"[(\[]([^()\[\]]*)[)\]]", label)
        words = [part.split("/")[0].split(" per ")[0] for s in stated for part in s.split(",")]
        words += re.findall(r"(?:\bin|,|\s/)\s(\w+)\s*$", label)
        found = (self.find(re.sub(r"^in ", "", word.strip())) for word in words)
        return next(filter(None, found), None)


def _spellings(words: Mapping[str, str]) -> dict[str, str]:
    return {
        word + plural: unit
        for unit, spelt in words.items()
        for word in spelt.split()
        for plural in ("", "s")
    }


MEMORY = Quantity(
    "memory",
    BINARY | DECIMAL,
    {unit.lower(): unit for unit in BINARY | DECIMAL}
    | _spellings({"B": "byte", "kB": "kilobyte", "MB": "megabyte", "GB": "gigabyte"}),
)
TIME = Quantity(
    "time",
    SECONDS | {"min": 60.0, "h": 3600.0, "d": 86400.0},
    dict.fromkeys(("us", "\N{GREEK SMALL LETTER MU}s", r"$\mu$s", r"$\mu s$"), "\N{MICRO SIGN}s")
    | _spellings(
        {
            "ns": "nanosecond",
            "\N{MICRO SIGN}s": "usec microsecond",
            "ms": "msec millisecond",
            "s": "sec second",
            "min": "min minute",
            "h": "hr hour",
            "d": "day",
        }
    ),
)


def largest_unit(value: float, units: Mapping[str, float]) -> str:
    """The largest of the ascending units of which the value holds at least one."""
    held = [unit for unit, size in units.items() if abs(value) >= size * (1 - 1e-9)]
    return held[-1] if held else next(iter(units))


def plain(value: float, digits: int = 12) -> str:
    """A number to so many significant digits, with no exponent and no trailing zero."""
    return format(Decimal(f"{value + 0.0:.{digits}g}"), "f")


def format_bytes(n: float, unit: str | None = None) -> str:
    """Write bytes to three digits, in a unit or in the "binary" or "decimal" system.

    The default is binary, unless the value is round only in decimal: 10**9 is `1 GB`.
    """
    _require_finite(n, "bytes")
    if unit is None:
        unit = "decimal" if _is_round(n, DECIMAL) and not _is_round(n, BINARY) else "binary"
    if unit in ("binary", "decimal"):
        return _in_best_unit(n, BINARY if unit == "binary" else DECIMAL)
    unit = MEMORY.unit(unit)
    return f"{_short(n / MEMORY.sizes[unit])} {unit}"


def format_seconds(seconds: float) -> str:
    """Write a duration to three digits: `250 ms`, `90 s`, `2.5 min`, `3 h`."""
    _require_finite(seconds, "seconds")
    if abs(seconds) < 120:
        return _in_best_unit(seconds, SECONDS) if seconds else "0 s"
    return _in_best_unit(seconds, {"min": 60.0, "h": 3600.0})


def _in_best_unit(value: float, units: Mapping[str, float]) -> str:
    size = units[largest_unit(value, units)]
    unit = largest_unit(float(_short(value / size)) * size, units)  # rounding may reach the next
    return f"{_short(value / units[unit])} {unit}"


def _short(value: float) -> str:
    return plain(value, 3) if abs(value) < 100 else str(round(value))


def _is_round(value: float, units: Mapping[str, float]) -> bool:
    scaled = value / units[largest_unit(value, units)]
    return float(_short(scaled)) == scaled


def _require_finite(value: float, name: str) -> None:
    if isinstance(value, str) or value is None or not math.isfinite(value):
        raise ValueError(f"{value!r} is not a number of {name}")
