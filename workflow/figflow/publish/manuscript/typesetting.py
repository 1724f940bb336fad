"""Run latexmk on a paper, and tell what it read."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from figflow.errors import FigflowError
from figflow.plan.digests import PAPER, of_file

_INSTALL = (
    "On Debian or Ubuntu, run `sudo apt install latexmk texlive-latex-recommended "
    "texlive-fonts-recommended`; elsewhere, install TeX Live or MacTeX. "
    "The figures need no LaTeX."
)
_ERROR = re.compile(r"^(?:! |\S.*:\d+: ).*(?:\n(?!!).*){0,8}?\nl\.\d+ .*|^! .*", re.MULTILINE)
# \include{sections/a} writes sections/a.aux, and TeX makes no folder for that.
_NO_FOLDER = re.compile(r"I can't write on file `\"?((?:\./)?\w(?:[^.\n]|\.(?!\.))*)/[^/\n]*\.aux")
# TeX keeps this at the end of a searched folder, so a file's path tells the name it was asked by.
_SEARCHED = "/./."


@dataclass(frozen=True)
class Typeset:
    folder: Path
    """Where LaTeX ran."""
    pdf: Path
    log: str
    read: dict[str, str]
    """Each file's path from `folder`, and the name by which the paper asked for it."""
    written: set[str]


def source(declared: str | None) -> Path:
    if declared is None:
        raise FigflowError(f"{PAPER}: name the main file, as in `latex: paper/main.tex`")
    path = Path(declared).expanduser()
    if not path.is_file():
        raise FigflowError(f"{PAPER}: latex: {declared}: no such file")
    return path


def typeset(main: Path, output: str, work: Path) -> Typeset:
    folder = main.parent.resolve()
    # A latexmkrc may choose another engine.
    engine = [] if any((folder / rc).exists() for rc in ("latexmkrc", ".latexmkrc")) else ["-pdf"]
    # The output folder comes first, so that an old copy beside the source cannot stand in.
    first, last = (_near(path, folder) + _SEARCHED for path in (output, "."))
    search = os.pathsep.join([first, ".", last, os.environ.get("TEXINPUTS", "")])
    return latexmk(main, work, engine, {"TEXINPUTS": search})


def _near(path: Path | str, folder: Path) -> str:
    """Relative, as TeX stumbles over characters that the folders above may have."""
    return os.path.relpath(Path(path).resolve(), folder)


def latexmk(main: Path, work: Path, options: list[str], environment: dict[str, str]) -> Typeset:
    for program in ["latexmk", "pdflatex"] if "-pdf" in options else ["latexmk"]:
        if shutil.which(program) is None:
            raise FigflowError(f"typesetting the paper needs {program}. {_INSTALL}")
    folder = main.parent.resolve()
    work.mkdir(parents=True, exist_ok=True)
    log, made, record = (work / f"{main.stem}{end}" for end in (".log", ".pdf", ".fls"))
    for path in (log, made, record):
        path.unlink(missing_ok=True)
    strict = ["-g", "-recorder", "-interaction=nonstopmode", "-halt-on-error", "-file-line-error"]
    done = subprocess.run(
        ["latexmk", *options, *strict, f"-outdir={_near(work, folder)}", f"./{main.name}"],
        cwd=folder,
        env=os.environ | environment | {"max_print_line": "10000"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        check=False,
    )
    text = log.read_text(encoding="utf-8", errors="replace") if log.exists() else ""
    if done.returncode or not made.exists():
        # A half-written .aux file would also stop the next run, after the fault is mended.
        (work / f"{main.stem}.aux").unlink(missing_ok=True)
        if (wanted := _NO_FOLDER.search(text)) and not (work / wanted[1]).exists():
            (work / wanted[1]).mkdir(parents=True)
            return latexmk(main, work, options, environment)
        found = _ERROR.search(text)
        why = found[0] if found else done.stdout.decode(errors="replace")[-1500:].strip()
        why = why.replace(_SEARCHED, "")
        raise FigflowError(f"LaTeX failed on {main}:\n{why}\nThe whole log is {log}.")
    lines = os.fsdecode(record.read_bytes()).splitlines() if record.exists() else []
    read, written = (
        [line.removeprefix(word) for line in lines if line.startswith(word)]
        for word in ("INPUT ", "OUTPUT ")
    )
    tops = "|".join(map(re.escape, [str(work.resolve()), _near(work, folder)]))
    searched = re.compile(rf"^({tops}|.*{re.escape(_SEARCHED)})/")
    asked = {path: os.path.normpath(searched.sub("", path)) for path in read}
    return Typeset(folder, made, text, asked, set(written))


def stand_ins(paper: Typeset, products: list[str]) -> Iterator[str]:
    """Files of the same name as one that figflow made, which LaTeX took in its place."""
    made = {Path(path).name: path for path in products}
    taken = {(paper.folder / path).resolve() for path in paper.read if Path(path).name in made}
    for path in sorted(taken):
        if of_file(path) != of_file(own := made.get(path.name, path)):
            yield (
                f"LaTeX read {os.path.relpath(path)}, which differs from {own}. "
                "If it is an old copy, delete it."
            )
