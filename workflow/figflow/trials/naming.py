"""The files that a command or a script names, found by reading it."""

import glob
import os
import re
from collections.abc import Container, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from figflow.trials.worker.recorder import SETTINGS

SHELL = (".sh", ".bash", ".sbatch", ".slurm")
PYTHON = (".py", ".smk", "Snakefile")
CODE = (*SHELL, *PYTHON, ".so", ".jl", ".lua", ".R", ".Rmd", ".pl", ".awk", ".ipynb")
_TEXTS = (*CODE, *SETTINGS)  # a string that names another file may well name an output
MOST_MATCHES = 2000
_MOST_BYTES = 2**20  # of a script

_WORD = re.compile(r"""[^\s'"`=,;:|&<>()]+""")
_QUOTED = re.compile(r"""(?=["']([^"'\n]{1,255})["'])""")
_UNREAD = re.compile(r"""(?m)(^|\s)#.*|(>|\btee( -a)?\s)\s*("[^"]*"|[^\s;|&)]+)""")
_FOLDER = re.compile(r"""(?:\bcd\s+|\bPYTHONPATH=)["']?([^\s"';&|)]+)""")
_VARIABLE_FOLDER = re.compile(r"\$(\(pwd\)|\{\w+\}|\w+)/")
_REPLACED_PATH = re.compile(r"\bPYTHONPATH=(?![^\n;]*\$\{?PYTHONPATH)")
_MODULE = re.compile(r"-m\s+([\w.]+)")
_IMPORT = re.compile(
    r"(?m)(?:^|;)[ \t]*(?:from[ \t]+([\w.]+)[ \t]+)?import[ \t]+(\([^)]*|[\w., \t*]+)"
)


def in_command(text: str, folders: Iterable[str] = (".",), words: Iterable[str] = ()) -> list[str]:
    """The files that shell text names as other than its output, and those that its scripts name."""
    found: dict[str, None] = {}
    todo = [(text, list(folders), list(words))]
    for text, bases, own in todo:
        text = _UNREAD.sub(" ", text)
        bases = [*bases, *(str(Path(base, d)) for d in search_path(text) for base in bases)]
        own += [*_WORD.findall(text), *_QUOTED.findall(text)]
        own += [word.partition("/")[2] for word in own if word.startswith(("$", "/"))]
        own += [path for name in _MODULE.findall(text) for path in _modules(f"{name}.__main__")]
        for path in _existing(own, bases):
            if path not in found and (script := _shell_script(path)):
                todo.append((script, [*bases, str(Path(path).parent)], []))
            found[path] = None
    return list(found)


def search_path(text: str, files: Iterable[str] = ()) -> list[str]:
    """The folders that shell text, or a script among `files`, enters or has Python search."""
    text = _VARIABLE_FOLDER.sub("./", "\n".join([text, *map(_shell_script, files)]))
    folders = [each for listed in _FOLDER.findall(text) for each in listed.split(":")]
    return [each for each in dict.fromkeys(folders) if os.path.isdir(each)][:8]  # noqa: PTH112


def replaces_python_path(path: str) -> bool:
    return bool(_REPLACED_PATH.search(_UNREAD.sub(" ", _shell_script(path))))


def in_python(
    scripts: Iterable[str], folders: Iterable[str] = (), watched: Container[str] = ()
) -> list[str]:
    """The modules that these import, at any depth, and the settings that their strings name."""
    found: dict[str, None] = {}
    todo = [path for path in scripts if path.endswith(PYTHON) and path not in watched]
    bases = [".", *folders, *(str(Path(path).parent) for path in todo)]
    for script in todo:
        text, names = _text(script), []
        for package, listed in _IMPORT.findall(text):
            for name in re.findall(r"(?:^|,)[\s(]*([\w.]+)", listed) or [""]:
                up = "../" * (len(package) - len(package.lstrip(".")) - 1)
                names += [up + path for path in _modules(f"{package}.{name}")]
        named = [
            word for word in _QUOTED.findall(text) if "*" not in word and word.endswith(_TEXTS)
        ]
        for path in _existing([*names, *named], [*bases, str(Path(script).parent)]):
            found[path] = None
            todo += [path] * (path.endswith(PYTHON) and path not in todo)
    return list(found)


def _modules(dotted: str) -> list[str]:
    parts = list(filter(None, dotted.split(".")))
    stems = ["/".join(parts[: count + 1]) for count in range(len(parts))]
    return [stem + end for stem in stems for end in (".py", "/__init__.py")]


def _existing(words: Iterable[str], folders: Iterable[str]) -> Iterator[str]:
    every = (os.path.join(base, word) for word in words for base in folders)  # noqa: PTH118
    for path in dict.fromkeys(map(os.path.normpath, every)):
        is_pattern = re.search(r"\*\.\w|\w.*\*", Path(path).name) or "/*" in path
        matches = sorted(islice(glob.iglob(path), MOST_MATCHES)) if is_pattern else [path]  # noqa: PTH207
        yield from filter(os.path.isfile, matches)


def _text(path: str) -> str:
    with suppress(OSError), Path(path).open("rb") as file:
        return file.read(_MOST_BYTES).decode(errors="replace")
    return ""


def _shell_script(path: str) -> str:
    if path.endswith(SHELL):
        return _text(path)
    text = "" if Path(path).suffix else _text(path)
    return text if re.match(r"#!.*sh\b", text) else ""
