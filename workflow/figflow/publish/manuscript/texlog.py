"""LaTeX's warnings, each at the file and line that caused it."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

_WARNING = re.compile(
    r"(Overfull \\[hv]box .*?)(?: in (?:paragraph|alignment) at lines (\d+)--(\d+)"
    r"| detected at line (\d+))?"
    r"|(?:LaTeX|Package natbib) Warning: ((?:Reference|Citation) .*?)(?: on input line (\d+))?\."
)
# What follows these, up to an empty line, is the author's own text, whose brackets need not match.
_QUOTES = re.compile(r"(Over|Under)full \\hbox ")
_ENDS_PARAGRAPH = re.compile(
    r"\s*($|\\(par|maketitle|caption|(sub)*section|(begin|end)\{(document|figure|table))\b)"
)
_HOLDS_NO_TEXT = re.compile(r"\s*($|%|\\(input|include|documentclass|usepackage|newcommand)\b)")
_RECENT = 4


def warnings(log: str, folder: Path, read: list[str]) -> list[str]:
    """`read` are the files that LaTeX opened, as it spelt them in `folder`."""
    found = []
    for match, shown, opened, closed in _placed(log, read):
        path, line = opened[-1], match[4] or match[6]
        if line := line or match[2]:
            if match[2]:
                others = [*reversed(closed[-_RECENT:]), *reversed(opened[:-1])]
                path = _start(folder, path, others, int(match[2]), int(match[3]), shown)
            place = f"{os.path.relpath(folder / path)}:{line}"
        else:  # of a whole page
            place = os.path.relpath(folder / opened[0])
        found.append(f"{place}: {match[1] or match[5]}")
    return list(dict.fromkeys(found))


def _placed(log: str, read: list[str]) -> Iterator[tuple[re.Match[str], str, list[str], list[str]]]:
    """Each warning, with the text that it shows, the open files, and those closed before it."""
    names = "|".join(map(re.escape, sorted(read, key=len, reverse=True)))
    brackets = re.compile(rf'\("?({names})|[()]')
    opened: list[str] = []
    closed: list[str] = []
    others, quoting, lines = 0, False, log.splitlines()
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        if (match := _WARNING.fullmatch(line)) and opened:
            yield match, following, opened, [path for path in closed if path.endswith(".tex")]
        quoting = bool(line and (quoting or _QUOTES.match(line)))
        others = others if line else 0
        for bracket in () if quoting or "Missing character" in line else brackets.finditer(line):
            if bracket[1]:
                opened.append(bracket[1])
                others = 0
            elif bracket[0] == "(":
                others += 1
            elif others:
                others -= 1
            elif opened[1:]:
                closed.append(opened.pop())


def _start(folder: Path, current: str, others: list[str], first: int, last: int, shown: str) -> str:
    """The file in which a paragraph began. TeX reports it where it ends, often in another."""
    words = set(re.findall(r"[a-z]{3,}", re.sub(r"\\\S+|-", "", shown)))

    def fit(path: str) -> tuple[bool, int]:
        lines = (folder / path).read_text(encoding="utf-8", errors="replace").split("\n")
        # Its last line is the one that ends it, which in another file is past the end.
        own = lines[first - 1 : last] if path == current else lines[first - 1 :]
        inside = own[1:-1] if path == current else "\n".join(own).rstrip().split("\n")[1:]
        if not own or _HOLDS_NO_TEXT.match(own[0]):
            return False, 0
        whole = not any(map(_ENDS_PARAGRAPH.match, inside))
        return whole, len(words.intersection(re.findall(r"[a-z]{3,}", " ".join(own))))

    return max([current, *others], key=fit)
