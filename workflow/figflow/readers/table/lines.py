"""A text file's lines, as tables and patterns read them."""

from collections.abc import Iterator
from pathlib import Path

from figflow.files.streams import Block, blocks
from figflow.files.tidying import tidy
from figflow.tables.sink import Sink


def tidy_blocks(path: Path, out: Sink) -> Iterator[Block]:
    for block in blocks(path, out.progress):
        data = block.data
        if b"\0" in data:
            out.note(f"{path}: NUL bytes were ignored. A crash or a second writer leaves them.")
        if not data.isascii() or any(byte in data for byte in b"\0\x1a\x1b"):
            data = tidy(data.decode()).encode()
        yield block._replace(data=data)


def numbered(block: Block) -> Iterator[tuple[int, str]]:
    """A block's lines that are not blank, with their numbers."""
    lines = enumerate(block.data.decode().split("\n"), block.first_line)
    return ((number, line) for number, line in lines if line.strip())
