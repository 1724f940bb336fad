"""Files as UTF-8, whatever their compression and encoding, in blocks of whole lines."""

import codecs
import io
import itertools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, NamedTuple

from figflow.errors import FigflowError, place
from figflow.lazy import np
from figstyle.decoding import WIDE, decoded

BLOCK_BYTES = 8 * 2**20
MAX_LINE_BYTES = 64 * 2**20
MAX_WHOLE_BYTES = 2 * 2**30  # after decompression, for formats that cannot be streamed
COMPRESSED = (".gz", ".bz2", ".xz", ".zst", ".zstd")

# Told how far into the file on disk reading has come, from 0 to 1.
Report = Callable[[Path, float], None]


class Block(NamedTuple):
    """UTF-8 lines that each end in a bare newline; or, if `cut`, a last line that has none."""

    first_line: int
    data: bytes
    cut: bool


def plain_name(path: Path) -> str:
    """The file's name without a compression suffix."""
    return path.stem if path.suffix.lower() in COMPRESSED else path.name


@contextmanager
def opened(path: Path) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
    """The file on disk, and its content. Names lie: browsers unpack a download and keep `.gz`."""
    from filetype import match
    from filetype.types import archive

    try:
        with path.open("rb") as raw:
            packing = match(raw.peek(), [archive.Gz(), archive.Bz2(), archive.Xz(), archive.Zstd()])
            if packing is None:
                yield raw, raw
                return
            from smart_open.compression import compression_wrapper  # slow to import

            with compression_wrapper(raw, "rb", f".{packing.extension}") as stream:
                yield raw, stream
    except (FigflowError, MemoryError):
        raise
    except Exception as error:  # each decompressor has errors of its own
        reason = getattr(error, "strerror", None) or f"the compressed data is damaged ({error})"
        raise FigflowError(f"{path}: {reason}") from None


def _narrow(stream: IO[bytes], size: int) -> Iterator[bytes]:
    """Chunks in which a newline is one byte."""
    first = stream.read(size)
    chunks = itertools.chain([first], iter(lambda: stream.read(size), b""))
    encoding = decoded(first[: min(len(first), 1024) // 4 * 4]).encoding
    if encoding not in WIDE:
        return chunks
    return map(str.encode, codecs.iterdecode(chunks, encoding, "replace"))


def _utf8(data: bytes) -> bytes:
    return data if data.isascii() else str(decoded(data)).encode()


def head_of(path: Path, size: int = 2**16) -> str:
    """The start of a file, for telling formats apart. Binary files come out as noise."""
    with opened(path) as (_, stream):
        return next(_narrow(stream, size), b"").decode("utf-8-sig", "replace")


def read_bytes(path: Path) -> bytes:
    """All of a file, decompressed."""
    whole = io.BytesIO()
    with opened(path) as (raw, stream):
        too_big = raw is stream and path.stat().st_size > MAX_WHOLE_BYTES
        while not too_big and (chunk := stream.read(BLOCK_BYTES)):
            whole.write(chunk)
            too_big = whole.tell() > MAX_WHOLE_BYTES
    if too_big:
        raise FigflowError(
            f"{path}: holds more than {MAX_WHOLE_BYTES / 2**30:g} GiB, the limit for a format "
            "that is read whole. Record a shorter stretch, or split the file."
        )
    return whole.getvalue()


def read_text(path: Path) -> str:
    """All of a file, decompressed and decoded."""
    return _utf8(b"".join(_narrow(io.BytesIO(read_bytes(path)), MAX_WHOLE_BYTES))).decode()


def blocks(path: Path, progress: Report | None = None) -> Iterator[Block]:
    line, rest = 1, b""
    with opened(path) as (raw, stream):
        for chunk in _narrow(stream, BLOCK_BYTES):
            # A last CR may be half of a CRLF.
            end = max(chunk.rfind(b"\n"), chunk.rfind(b"\r", 0, -1)) + 1
            if end == 0:
                rest += chunk
                if len(rest) > MAX_LINE_BYTES:
                    raise FigflowError(
                        f"{place(path, line)}: the line is longer than the limit of "
                        f"{MAX_LINE_BYTES // 2**20} MiB. Is this a text file?"
                    )
                continue
            data, rest = b"".join((rest, memoryview(chunk)[:end])), chunk[end:]
            if b"\r" in data:
                data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
            yield Block(line, _utf8(data), cut=False)
            line += int(np.count_nonzero(np.frombuffer(data, np.uint8) == 10))
            if progress:
                progress(path, raw.tell() / max(path.stat().st_size, 1))
    if rest.endswith(b"\r"):
        yield Block(line, _utf8(rest[:-1]) + b"\n", cut=False)
    elif rest.strip(b"\0 \t\x1a"):
        yield Block(line, _utf8(rest), cut=True)


def lines(path: Path, progress: Report | None = None) -> Iterator[tuple[int, str, bool]]:
    """Each line's number, its text, and whether it is a last line with no newline."""
    for block in blocks(path, progress):
        texts = block.data.decode().split("\n")
        for number, text in enumerate(texts if block.cut else texts[:-1], block.first_line):
            yield number, text, block.cut
