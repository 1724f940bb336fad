"""Text without what terminals, editors and crashes leave in it."""

import re
import unicodedata

_COLOURS = re.compile("\x1b\\[[0-9;?]*[A-Za-z]")
_LITTER = "\0\x1a\ufeff\u200b"


def tidy(text: str) -> str:
    """No NULs, colour codes or stray byte-order marks; spaces and accents in one form."""
    text = _COLOURS.sub("", text)
    for character in _LITTER:  # one expression for all searches far more slowly
        text = text.replace(character, "")
    return unicodedata.normalize("NFC", text.replace("\xa0", " "))
