"""Units in headers and cells, and the column names that carry them."""

from __future__ import annotations

import re
import unicodedata
from typing import NamedTuple

from figflow import quantities


class Unit(NamedTuple):
    base: str  # what values are converted to, and the end of the column's name
    size: int  # in nanoseconds for a time, so that epochs stay exact; otherwise in `base`


_UNITS = {name: Unit("s", round(size * 1e9)) for name, size in quantities.SECONDS.items()}
_UNITS |= {name.lower(): Unit("bytes", size) for name, size in quantities.BYTES.items()}
_UNITS |= {"%": Unit("percent", 1), "w": Unit("w", 1), "mhz": Unit("mhz", 1)}
_SPELLINGS = {
    "ns": "nsec nanoseconds",
    "us": "\N{GREEK SMALL LETTER MU}s usec microseconds",
    "ms": "msec millis milliseconds",
    "s": "sec secs second seconds",
    "min": "mins minutes",
    "h": "hr hrs hours",
    "d": "days",
    "b": "byte bytes",
    "%": "percent",
}
_UNITS |= {word: _UNITS[name] for name, words in _SPELLINGS.items() for word in words.split()}
# At the end of a name these more often mean something else: `time_min`, `model_b`.
_NOT_SUFFIXES = {"min", "h", "d", "b", "w", "second"}

SECOND, BYTE = _UNITS["s"], _UNITS["b"]
UNIT_NAMES = ", ".join([*quantities.SECONDS, *quantities.BYTES, "%", "W", "MHz"])


class Header(NamedTuple):
    name: str  # all of it, as a column name
    stem: str  # without the unit
    unit: Unit | None
    bracketed: bool


def unit_named(text: str) -> Unit | None:
    bits = text.strip() in ("Kb", "Mb", "Gb", "Tb")
    return None if bits else _UNITS.get(text.strip().lower())


def base_of(unit: Unit) -> Unit:
    return SECOND if unit.base == "s" else Unit(unit.base, 1)


def plain(text: str) -> str:
    """Lower case, with one underscore for each run of spaces and punctuation."""
    text = unicodedata.normalize("NFC", text).lower().replace("%", " percent ")
    return re.sub(r"(?:(?!(?<=\d)\.\d)[\W_])+", "_", text).strip("_")


def parse_header(text: str) -> Header:
    name = plain(text)
    found = re.search(r"[(\[]([^()\[\]]{1,20})[)\]]\s*$", text)
    if found and (unit := unit_named(found[1])) and (stem := plain(text[: found.start()])):
        return Header(name, stem, unit, bracketed=True)
    stem, _, last = name.rpartition("_")
    is_rate = stem.endswith("_per") or "/" in text
    if stem and not is_rate and last not in _NOT_SUFFIXES and (unit := unit_named(last)):
        return Header(name, stem, unit, bracketed=False)
    return Header(name, name, None, bracketed=False)
