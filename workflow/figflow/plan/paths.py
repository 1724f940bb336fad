"""Paths with `*`, `**` and `{placeholder}`, matched against the disk."""

import glob
import os
import re
from collections.abc import Container
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from figflow.plan.digests import BUILD
from figflow.tables.values import natural, typed

_TOKEN = re.compile(r"(\{[^\W\d]\w*\}|\*\*/|\*+|\?)")
_LITTER = ("Thumbs.db", "desktop.ini", "__pycache__", "__MACOSX")

Match = tuple[str, dict[str, Any]]


def placeholders(pattern: str) -> list[str]:
    return list(dict.fromkeys(token[1:-1] for token in _TOKEN.findall(pattern) if token[0] == "{"))


def is_pattern(pattern: str) -> bool:
    return bool(_TOKEN.search(pattern)) and not Path(pattern).exists()


def fill(pattern: str, values: dict[str, Any]) -> str:
    return _TOKEN.sub(lambda token: str(values.get(token[0][1:-1], token[0])), pattern)


def _is_litter(name: str) -> bool:
    return name.startswith((".", "~$")) or name.endswith("~") or name in _LITTER


def matches(pattern: str, made: Container[str] = ()) -> list[Match]:
    """As `spelled`, with numbers for the placeholders that hold them."""
    return with_numbers(spelled(pattern, made))


def with_numbers(found: list[Match], text: Container[str] = ()) -> list[Match]:
    """The placeholders in `text` are never numbers."""
    names = {name for _, values in found for name in values}
    known = {n: {} if n in text else typed(values.get(n) for _, values in found) for n in names}
    return [(path, {n: known[n].get(v, v) for n, v in values.items()}) for path, values in found]


@cache
def expression(pattern: str) -> str:
    """The regular expression, with a group for each placeholder."""
    exact, named = "", set()
    for index, token in enumerate(_TOKEN.split(pattern)):
        if index % 2 == 0:
            exact += re.escape(token)
        elif token[0] == "{":
            name = token[1:-1]
            exact += f"(?P={name})" if name in named else f"(?P<{name}>[^/]+)"
            named.add(name)
        else:
            exact += {"**/": "(?:.*/)?", "?": "[^/]"}.get(token, "[^/]*")
    return exact


def spelled(pattern: str, made: Container[str] = ()) -> list[Match]:
    """Each path that fits, in natural order, with its placeholders' values.

    A wildcard does not lead into build/, nor to `made`, the paths of the build's own outputs.
    """
    pattern = os.path.normpath(Path(pattern).expanduser())
    if not is_pattern(pattern):
        return [(pattern, {})]
    wide, exact = "", expression(pattern)
    for index, token in enumerate(_TOKEN.split(pattern)):
        wide += glob.escape(token) if index % 2 == 0 else "*" if token[0] == "{" else token
    found, build = [], (f"{BUILD}/", f"{Path.cwd()}/{BUILD}/")
    for path in sorted(glob.glob(wide, recursive="**/" in pattern), key=natural):  # noqa: PTH207
        fit = re.fullmatch(exact, path)
        own = path in made or (f"{path}/".startswith(build) and not pattern.startswith(build))
        if fit and not own and not _is_litter(Path(path).name):
            found.append((path, fit.groupdict()))
    for name in placeholders(pattern):
        _split_after_numbers(found, exact, name)
    # `runs/{policy}` means the run folders, and not the README or the trace beside them.
    if pattern.endswith(("}", "*")) and any(Path(path).is_dir() for path, _ in found):
        return [(path, values) for path, values in found if Path(path).is_dir()]
    return found


def _split_after_numbers(found: list[Match], exact: str, name: str) -> None:
    """In `{date}_{method}`, the first would take `2026_a` of `2026_a_b`. Most files show better."""
    odd = [(path, values) for path, values in found if not values[name].isdecimal()]
    if 0 < len(odd) <= len(found) / 2:
        numeric = re.compile(exact.replace(f"(?P<{name}>[^/]+)", f"(?P<{name}>[0-9]+)"))
        for path, values in odd:
            values |= fit.groupdict() if (fit := numeric.fullmatch(path)) else {}


def files_in(path: str, made: Container[str] = ()) -> list[str]:
    """A folder's files, at any depth and through links, less the build's own; or the file."""
    if not os.path.isdir(path):  # noqa: PTH112 (there may be thousands)
        return [path]
    files: list[str] = []
    build = BUILD, f"{Path.cwd()}/{BUILD}"
    todo = [(path, {Path(path).stat()[1:3]})]  # the inode and device of each folder above
    while todo:
        folder, above = todo.pop()
        with suppress(PermissionError, FileNotFoundError), os.scandir(folder) as entries:
            for entry in entries:
                plain = os.path.normpath(entry.path)
                if _is_litter(entry.name) or plain in made or plain in build:
                    continue
                if Path(entry).is_dir() if entry.is_symlink() else entry.is_dir():
                    if (inode := entry.stat()[1:3]) not in above:  # a link may lead back up
                        todo.append((entry.path, above | {inode}))
                # A pipe would never end. A broken link is listed, to be reported as missing.
                elif entry.is_symlink() or entry.is_file():
                    files.append(entry.path)
    return sorted(files)
