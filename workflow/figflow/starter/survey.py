"""Find the data and the plotting scripts in the current folder, from the start of each file."""

import os
import re
from collections import deque
from dataclasses import dataclass, field
from itertools import chain, combinations, count, islice
from pathlib import Path

from figflow import readers
from figflow.errors import FigflowError
from figflow.files.streams import head_of, plain_name
from figflow.plan import paths
from figflow.spec.reading import Reading
from figflow.tables.values import natural

MAX_FOLDERS, MAX_FILES = 500, 1000
PER_FOLDER = 100  # so that one folder of samples cannot crowd out the rest
PLACEHOLDERS = ("group", "run")
_SKIPPED = ("build", "figures", "profiles", "node_modules", "__pycache__", "__MACOSX")
_NOT_DATA = re.compile(
    r"(?i)^(readme|license|snakefile|makefile|requirements|package)|schema\.json$|~$"
    r"|\.(pdf|png|jpe?g|svg|eps|tex|bib|sty|cls|md|rst|ya?ml|toml|ipynb|sh|c|cc|cpp|h|cu|pt|pth"
    r"|ckpt|safetensors|npy|npz|zip|tar|so|html|aux|bbl|bst)$"
)
_PLOTS = re.compile(r"(?ms)^\s*(import|from) (matplotlib|seaborn|pylab)\b")
_SAVES = re.compile(r"\b(savefig|show)\(")


@dataclass
class Found:
    """A dataset to be: one path, or siblings that a pattern with placeholders matches."""

    path: str
    format: str


@dataclass
class Survey:
    datasets: list[Found] = field(default_factory=list)
    scripts: list[str] = field(default_factory=list)
    logs: list[str] = field(default_factory=list)
    """Text logs in no known format."""
    partial: bool = False
    """Whether the folder was too large to look at all of it."""


def survey() -> Survey:
    result, queue = Survey(), deque([Path()])
    shapes: dict[Path, tuple[str, str]] = {}
    folders = files = 0
    while queue and folders < MAX_FOLDERS and files < MAX_FILES:
        folder, folders = queue.popleft(), folders + 1
        try:
            with os.scandir(folder) as listing:
                names = [entry.name for entry in islice(listing, 100 * PER_FOLDER)]
        except OSError:
            continue
        if folder.parts and {"pyvenv.cfg", "conda-meta"} & set(names):
            continue
        if folder.parts and len(names) <= 5 * PER_FOLDER and (shape := _shape(folder)):
            shapes[folder], files = shape, files + len(names) // 10
            continue
        names = [n for n in names if n[0] != "." and n.isprintable() and not _NOT_DATA.search(n)]
        result.partial |= len(names) > PER_FOLDER
        for name in sorted(names, key=natural)[:PER_FOLDER]:
            path = folder / name
            if path.is_dir() and name not in _SKIPPED:
                queue.append(path)
            elif path.is_file():
                files += 1
                if path.suffix == ".py":
                    result.scripts += [str(path)] if _draws(path) else []
                elif shape := _shape(path):
                    shapes[path] = shape
                elif path.suffix == ".log" and not path.with_suffix(".tex").exists():
                    result.logs.append(str(path))
    result.partial |= bool(queue)
    result.datasets = _grouped(shapes)
    return result


def _draws(path: Path) -> bool:
    try:
        text = head_of(path, 2**18)
    except (FigflowError, OSError):
        return False
    return bool(_PLOTS.search(text) and _SAVES.search(text))


def _shape(path: Path) -> tuple[str, str] | None:
    """Its format, and for a table the words of its first line, which siblings must share."""
    try:
        name = readers.choose(path, Reading()).FORMAT
        first = head_of(path, 4096).lstrip().partition("\n")[0] if name == "table" else ""
    except (FigflowError, OSError):
        return None
    if first.startswith("PAR1"):
        return name, "parquet"
    keys = re.findall(r'"([^"]*)"\s*:', first) or re.findall(r"[^\W\d]+", first)
    return name, " ".join(dict.fromkeys(keys)).lower()


def _grouped(shapes: dict[Path, tuple[str, str]]) -> list[Found]:
    """Paths of one shape that differ in one or two places share a dataset; the largest first."""
    groups: dict[tuple[object, ...], list[Path]] = {}
    for path, shape in shapes.items():
        for places in (p for n in (1, 2) for p in combinations(range(len(path.parts)), n)):
            rest = tuple(None if n in places else part for n, part in enumerate(path.parts))
            groups.setdefault((shape, rest), []).append(path)
    found, left = [], dict(shapes)
    for members in sorted(groups.values(), key=len, reverse=True):
        if len(members) > 1 and all(path in left for path in members):
            pattern = _pattern(members)
            matched = {Path(path) for path, _ in paths.matches(pattern)}
            if matched >= set(members) and all(
                _shape(path) == shapes[members[0]]
                for path in sorted(matched - set(members))[:PER_FOLDER]
            ):
                found.append(Found(pattern, shapes[members[0]][0]))
                left = {path: shape for path, shape in left.items() if path not in matched}
    return found + [Found(str(path), shape[0]) for path, shape in left.items()]


def _pattern(members: list[Path]) -> str:
    columns = list(zip(*(path.parts for path in members), strict=True))
    names = list(PLACEHOLDERS[-sum(len(set(column)) > 1 for column in columns) :])
    parts = []
    for column in columns:
        if len(set(column)) == 1:
            parts.append(column[0])
            continue
        # What all the names share is kept, in whole words: run_{run}.csv.
        start = re.sub(r"[^-_=]*$", "", os.path.commonprefix(column))  # noqa: RUF071
        tails = [name[len(start) :] for name in column]
        end = os.path.commonprefix([tail[::-1] for tail in tails])[::-1]  # noqa: RUF071
        end = re.sub(r"^.*?(?=[-_.][^\W\d]|$)", "", end, count=1)
        if any(len(tail) <= len(end) for tail in tails):
            start = end = ""
        parts.append(f"{start}{{{names.pop(0)}}}{end}")
    return "/".join(parts)


def name_for(path: str, taken: list[str]) -> str:
    """A name that is valid in paper.yaml, from the last part of a path that has any."""
    stems = [Path(plain_name(Path(part))).stem for part in re.sub(r"\{\w+\}", "", path).split("/")]
    words = [re.sub(r"\W+", "-", stem).strip("-_")[:40] for stem in stems if stem[:1] != "."]
    words = [word for word in reversed(words) if word] or ["results"]
    choices = chain(words[:2], (f"{words[0]}-{number}" for number in count(2)))
    name = next(each for each in choices if each.casefold() not in map(str.casefold, taken))
    taken.append(name)
    return name
