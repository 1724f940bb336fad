"""Text without what terminals, editors and crashes leave in it."""

import re
import unicodedata

_LITTER = re.compile("\x1b\\[[0-9;?]*[A-Za-z]|[\0\x1a\ufeff\u200b]+")


def tidy(text: str) -> str:
    """No NULs, colour codes or stray byte-order marks; spaces and accents in one form."""
    return unicodedata.normalize("NFC", _LITTER.sub("", text).replace("\xa0", " "))
