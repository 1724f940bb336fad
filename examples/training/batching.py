"""Three ways to put sequences of unequal length into the rows of a batch."""

import argparse
import inspect
import re

LONGEST = 160
Rows = list[list[bytes]]


def corpus(name: str) -> list[bytes]:
    """Text from Python's own library, so that there is nothing to download."""
    source = inspect.getsource(argparse) + inspect.getsource(inspect)
    pieces = {
        "names": re.findall(r"[\w.]{3,}", source),
        "code": [line.strip() for line in source.splitlines()],
        "prose": re.split(r"(?<=\.) ", " ".join(" ".join(source.split('"""')[1::2]).split())),
    }[name]
    return [piece.encode()[:LONGEST] for piece in pieces if len(piece) > 2]


def static(batch: list[bytes], longest: int) -> tuple[Rows, int]:
    """A row for each sequence, as wide as the longest of the corpus."""
    return [[sequence] for sequence in batch], longest


def dynamic(batch: list[bytes], longest: int) -> tuple[Rows, int]:
    """A row for each sequence, as wide as the longest of the batch."""
    return [[sequence] for sequence in batch], max(map(len, batch))


def packed(batch: list[bytes], longest: int) -> tuple[Rows, int]:
    """Rows as wide as the longest of the batch, each filled with all the sequences that fit."""
    width = max(map(len, batch))
    rows: Rows = []
    for sequence in sorted(batch, key=len, reverse=True):
        for row in rows:
            if sum(map(len, row)) + len(sequence) <= width:
                row.append(sequence)
                break
        else:
            rows.append([sequence])
    return rows, width


METHODS = {"static": static, "dynamic": dynamic, "packed": packed}
