"""Files as UTF-8, whatever their compression and encoding, in blocks of whole lines."""

from __future__ import annotations

import bz2
import codecs
import gzip
import io
import lzma
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any, NamedTuple

from figflow.errors import FigflowError, place
from figflow.lazy import np, pa

BLOCK_BYTES = 8 * 2**20
MAX_LINE_BYTES = 64 * 2**20
MAX_WHOLE_BYTES = 2 * 2**30  # after decompression, for formats that cannot be streamed
COMPRESSED = (".gz", ".bz2", ".xz", ".zst", ".zstd")

_DECOMPRESSORS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": lambda raw: gzip.GzipFile(fileobj=raw),
    b"\xfd7zXZ\x00": lzma.LZMAFile,
    b"\x28\xb5\x2f\xfd": lambda raw: io.BufferedReader(pa.CompressedInputStream(raw, "zstd")),
    **{b"BZh%d" % level: bz2.BZ2File for level in range(1, 10)},
}

# Told how far into the file on disk reading has come, from 0 to 1.
Progress = Callable[[Path, float], None]


class Block(NamedTuple):
    """Lines that each end in a bare newline; or, if `cut`, a last line that has none."""

    first_line: int
    data: bytes
    cut: bool


def plain_name(path: Path) -> str:
    """The file's name without a compression suffix."""
    return path.stem if path.suffix.lower() in COMPRESSED else path.name


@contextmanager
def _opened(path: Path) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
    try:
        with ExitStack() as stack:
            raw = stream = stack.enter_context(path.open("rb"))
            magic = raw.peek(8)
            for start, decompressor in _DECOMPRESSORS.items():
                if magic.startswith(start):
                    stream = stack.enter_context(decompressor(raw))
            yield raw, stream
    except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or f"the compressed data is damaged ({error})"
        raise FigflowError(f"{path}: {reason}") from None


def _wide_encoding(start: bytes) -> str | None:
    if start.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    even, odd = start[0:16:2], start[1:16:2]
    if len(start) >= 16 and all(even) and not any(odd):
        return "utf-16-le"
    if len(start) >= 16 and all(odd) and not any(even):
        return "utf-16-be"
    return None


def _utf8_chunks(stream: IO[bytes], size: int) -> Iterator[bytes]:
    chunk = stream.read(size)
    encoding = _wide_encoding(chunk)
    decoder = codecs.getincrementaldecoder(encoding)("replace") if encoding else None
    chunk = chunk.removeprefix(codecs.BOM_UTF8)
    while chunk:
        yield decoder.decode(chunk).encode() if decoder else chunk
        chunk = stream.read(size)


def decode(data: bytes) -> str:
    """UTF-8, or else Windows-1252, which is what Excel and old Notepad write."""
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data.decode("cp1252", "replace")


def head_of(path: Path, size: int = 2**16) -> str:
    """The start of a file, for telling formats apart. Binary files come out as noise."""
    with _opened(path) as (_, stream):
        return next(_utf8_chunks(stream, size), b"").decode(errors="replace")


def read_bytes(path: Path) -> bytes:
    """All of a file, decompressed."""
    whole = io.BytesIO()
    with _opened(path) as (raw, stream):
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
    data = read_bytes(path)
    encoding = _wide_encoding(data)
    return (
        data.decode(encoding, "replace") if encoding else decode(data.removeprefix(codecs.BOM_UTF8))
    )


def blocks(path: Path, progress: Progress | None = None) -> Iterator[Block]:
    line, rest = 1, b""
    with _opened(path) as (raw, stream):
        for chunk in _utf8_chunks(stream, BLOCK_BYTES):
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
            yield Block(line, data, cut=False)
            line += int(np.count_nonzero(np.frombuffer(data, np.uint8) == 10))
            if progress:
                progress(path, raw.tell() / max(path.stat().st_size, 1))
    if rest.endswith(b"\r"):
        yield Block(line, rest[:-1] + b"\n", cut=False)
    elif rest.strip(b"\0 \t\x1a"):
        yield Block(line, rest, cut=True)


def lines(path: Path, progress: Progress | None = None) -> Iterator[tuple[int, str, bool]]:
    """Each line's number, its text, and whether it is a last line with no newline."""
    for block in blocks(path, progress):
        texts = decode(block.data).split("\n")
        for number, text in enumerate(texts if block.cut else texts[:-1], block.first_line):
            yield number, text, block.cut
