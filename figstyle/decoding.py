"""Bytes to text, for style sheets and data alike."""

import math
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from charset_normalizer import CharsetMatch

WIDE = ["utf_16", "utf_16_le", "utf_16_be", "utf_32", "utf_32_le", "utf_32_be"]
_ENCODINGS = ["utf_8", "cp1252", "latin_1", *WIDE]  # any bytes are Latin-1


def decoded(data: bytes) -> "CharsetMatch":
    """Its `str` is the text, and its `encoding` says how that was written."""
    from charset_normalizer import from_bytes

    found = from_bytes(
        data, cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False
    )
    # Its own ranking is made for prose, and garbles a short table that has one accented letter.
    every = [one for match in found for one in (match, *match.submatch)]
    return max(every, key=lambda one: (_ascii_share(str(one)), -_ENCODINGS.index(one.encoding)))


def _ascii_share(text: str) -> float:
    return (len(text.encode("ascii", "ignore")) - text.count("\0")) / max(len(text), 1)
