"""Text without what terminals, editors and crashes leave in it."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from figflow.errors import place
from figflow.files.streams import Block, blocks, decode

if TYPE_CHECKING:
    from figflow.tables.sink import Sink

_LITTER = re.compile("\x1b\\[[0-9;?]*[A-Za-z]|[\0\x1a\ufeff\u200b]+")


def tidy(text: str) -> str:
    """No NULs, colour codes or stray byte-order marks; spaces and accents in one form."""
    return unicodedata.normalize("NFC", _LITTER.sub("", text).replace("\xa0", " "))


def tidy_blocks(path: Path, out: Sink) -> Iterator[Block]:
    """Blocks of tidy UTF-8."""
    for block in blocks(path, out.progress):
        data = block.data
        if b"\0" in data:
            out.note(f"{path}: NUL bytes were ignored. A crash or a second writer leaves them.")
        if not data.isascii() or any(byte in data for byte in b"\0\x1a\x1b"):
            data = tidy(decode(data)).encode()
        yield block._replace(data=data)


def numbered(block: Block) -> Iterator[tuple[int, str]]:
    """A tidy block's lines that are not blank, stripped, with their numbers."""
    for number, line in enumerate(block.data.decode().split("\n"), block.first_line):
        if text := line.strip():
            yield number, text


def note_cut(path: Path, line: int, out: Sink) -> None:
    out.note(f"{place(path, line)}: the last line is cut short, and was skipped.")


class Skipped:
    """Counts lines that were left out, for one note on each reason."""

    def __init__(self) -> None:
        self._found: dict[str, tuple[int, int]] = {}

    def add(self, reason: str, line: int, count: int = 1) -> None:
        first, before = self._found.get(reason, (line, 0))
        self._found[reason] = first, before + count

    def report(self, path: Path, out: Sink) -> None:
        for reason, (first, count) in self._found.items():
            lines = f"line {first}" if count == 1 else f"{count:,} lines, from line {first} on"
            out.note(f"{path}: skipped {lines} ({reason}).")
