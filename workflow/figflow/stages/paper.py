"""Typeset the paper with latexmk."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from figflow.errors import FigflowError
from figflow.files import atomic
from figflow.plan import settings as paper
from figflow.plan.digests import BUILD
from figflow.plan.outcome import STALE
from figflow.publish import DIST, findings
from figflow.stages.task import Task, say

PDF = DIST / "paper.pdf"
_WORK = Path(BUILD, "latex")
_INSTALL = (
    "On Debian or Ubuntu, run `sudo apt install latexmk texlive-latex-recommended "
    "texlive-fonts-recommended`; elsewhere, install TeX Live or MacTeX. "
    "The figures need no LaTeX."
)
_ERROR = re.compile(r"^(?:! |\S.*:\d+: ).*(?:\n(?!!).*){0,8}?\nl\.\d+ .*|^! .*", re.MULTILINE)
_WARNING = re.compile(
    r"^Overfull \\[hv]box .*|^(?:LaTeX|Package natbib) Warning: (?:Reference|Citation) .*",
    re.MULTILINE,
)


def run(task: Task) -> None:
    settings = paper.load()
    try:
        made, log = _typeset(_source(settings.latex), settings.output)
    except FigflowError:
        if PDF.exists() and settings.latex:
            STALE.mkdir(parents=True, exist_ok=True)
            shutil.move(PDF, STALE / PDF.name)
            say(f"moved {PDF} to {STALE}/, as it is out of date")
        raise
    with atomic.replacing(PDF) as partial:
        shutil.copyfile(made, partial)
    for warning in dict.fromkeys(_WARNING.findall(log)):
        say(f"warning: {settings.latex}: {warning}")
    for finding in findings.of_file(str(PDF), settings.venue):
        if finding.check in ("type3-font", "unembedded-font", "unreadable"):
            say(f"warning: {PDF}: {finding.where}: {finding.problem}")
    say(f"wrote {PDF}")


def _source(declared: str | None) -> Path:
    if declared is None:
        raise FigflowError(f"{paper.PAPER}: name the main file, as in `latex: paper/main.tex`")
    source = Path(declared).expanduser()
    if not source.is_file():
        raise FigflowError(f"{paper.PAPER}: latex: {declared}: no such file")
    return source


def _typeset(source: Path, output: str) -> tuple[Path, str]:
    folder = source.parent.resolve()
    # A latexmkrc may choose another engine.
    engine = [] if any((folder / rc).exists() for rc in ("latexmkrc", ".latexmkrc")) else ["-pdf"]
    for program in ["latexmk", "pdflatex"] if engine else ["latexmk"]:
        if shutil.which(program) is None:
            raise FigflowError(f"`snakemake paper` needs {program}. {_INSTALL}")

    def near(path: Path | str) -> str:
        """Relative, as TeX stumbles over characters that the folders above may have."""
        return os.path.relpath(Path(path).resolve(), folder)

    _WORK.mkdir(parents=True, exist_ok=True)
    log, made = (_WORK / f"{source.stem}{suffix}" for suffix in (".log", ".pdf"))
    log.unlink(missing_ok=True)
    made.unlink(missing_ok=True)
    # The output folder comes first, so that an old copy beside the source cannot stand in.
    search = os.pathsep.join([near(output), ".", near("."), os.environ.get("TEXINPUTS", "")])
    options = ["-g", "-interaction=nonstopmode", "-halt-on-error", "-file-line-error"]
    done = subprocess.run(
        ["latexmk", *engine, *options, f"-outdir={near(_WORK)}", f"./{source.name}"],
        cwd=folder,
        env=os.environ | {"TEXINPUTS": search, "max_print_line": "10000"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        check=False,
    )
    text = log.read_text(encoding="utf-8", errors="replace") if log.exists() else ""
    if done.returncode or not made.exists():
        # A half-written .aux file would also stop the next run, after the fault is mended.
        (_WORK / f"{source.stem}.aux").unlink(missing_ok=True)
        found = _ERROR.search(text)
        why = found[0] if found else done.stdout.decode(errors="replace")[-1500:].strip()
        raise FigflowError(f"LaTeX failed on {source}:\n{why}\nThe whole log is {log}.")
    return made, text
