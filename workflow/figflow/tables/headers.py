"""Units in headers and cells, and the column names that carry them."""

import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

from figstyle.units import SECOND, Unit, unit_named

# At the end of a name these more often mean something else: `time_min`, `model_b`.
_NOT_SUFFIXES = {"min", "h", "d", "b", "w", "second"}

_PER = re.compile(r"(?i)/\s*([a-z]+)(?=[\s)\]]*$)")
_DURATION = re.compile(r"(?i)(^t|time|latency|duration|jct)\s*$")
_PLURAL = re.compile(r"(?i)\b([cgt]pu|core|node|thread|worker|socket|device|job)\(s\)\s*$")
# `tokens_s` is a rate, whereas `step_s` is a time.
_COUNTED = re.compile(
    r"(^|_)(tok|toks|tokens|img|imgs|images|samples|reqs|ops|[gt]?flops|bytes|[kmgt]i?b)_(s|sec)$"
)


class Header(NamedTuple):
    name: str  # all of it, as a column name
    stem: str  # without the unit
    unit: Unit | None
    bracketed: bool


def snake_case(text: str) -> str:
    """Lower case, with one underscore for each run of spaces and punctuation."""
    text = unicodedata.normalize("NFC", text).lower().replace("%", " percent ")
    return re.sub(r"(?:(?!(?<=\d)\.\d)[\W_])+", "_", text).strip("_")


def _spelled_out(found: re.Match[str]) -> str:
    """A rate's name must not end as a duration's does."""
    unit = unit_named(found[1])
    if not unit or unit.base != "s" or found[1].lower() in ("min", "d"):  # as in `loss/min`
        return found[0]
    if _DURATION.search(found.string[: found.start()]):  # `Time/s` gives a unit
        return found[0]
    return " per s" if unit == SECOND else f" per {found[1]}"


def parse_header(text: str) -> Header:
    name = _COUNTED.sub(r"\1\2_per_s", snake_case(_PER.sub(_spelled_out, text)))
    found = re.search(r"[(\[]([^()\[\]]{1,20})[)\]]\s*$", text)
    found = None if _PLURAL.search(text) else found
    if found and (unit := unit_named(found[1])) and (stem := snake_case(text[: found.start()])):
        return Header(name, stem, unit, bracketed=True)
    stem, _, last = name.rpartition("_")
    is_rate = stem.endswith("_per") or "/" in text or _PLURAL.search(text)
    if stem and not is_rate and last not in _NOT_SUFFIXES and (unit := unit_named(last)):
        return Header(name, stem, unit, bracketed=False)
    return Header(name, name, None, bracketed=False)


def find_column(word: str, known: Sequence[str]) -> str | None:
    """The column that a word means: its name, that less its unit, or its header in the file."""
    header = parse_header(word)
    stem = header.stem if header.bracketed else header.name
    for exact in (word, f"{word}_s", f"{word}_bytes"):
        if exact in known:
            return exact
    bases = [header.unit.base] if header.unit and header.bracketed else ["s", "bytes"]
    for names in ([header.name], [f"{stem}_{base}" for base in bases]):
        if found := [name for name in known if snake_case(name) in names]:
            return found[0]
    longer = re.compile(rf"{re.escape(stem)}((_[^_]+)?_per_[^_]+|_w|_pct|_c)")
    found = [name for name in known if parse_header(name).stem == stem or longer.fullmatch(name)]
    return found[0] if len(found) == 1 else None
