"""The sources that LaTeX read, as one archive that compiles with nothing else."""

import os
import re
import subprocess
import tarfile
import tempfile
from contextlib import closing
from pathlib import Path

import pypdfium2

from figflow.errors import FigflowError, listing
from figflow.files.archives import Members
from figflow.publish import DIST
from figflow.publish.manuscript import typesetting
from figflow.publish.manuscript.typesetting import Typeset

ARCHIVE = DIST / "arxiv.tar.gz"
_TEXT = (".tex", ".sty", ".cls")
# Only TeX's own files are found. The empty entry of a search path stands for those.
_BARE = {"TEXMFHOME": os.devnull, "TEXINPUTS": f".{os.pathsep}"}


def _own(paper: Typeset) -> dict[str, str]:
    """What was read, less the files of TeX's installation and those that LaTeX itself writes."""
    trees = subprocess.check_output(["kpsewhich", "-expand-path=$TEXMF"], env=os.environ | _BARE)
    installed = [Path(tree).resolve() for tree in os.fsdecode(trees).strip().split(os.pathsep)]
    written = {(paper.folder / path).resolve() for path in paper.written}
    return {
        path: name
        for path, name in paper.read.items()
        if (real := (paper.folder / path).resolve()).is_file()
        and real not in written
        and real.name != "texmf.cnf"
        and not any(map(real.is_relative_to, installed))
    }


def members(paper: Typeset) -> Members:
    """Each file under the name that it was asked by. No name can climb out of an archive."""
    files: dict[str, Path] = {}
    climbing = set()
    for path, asked in _own(paper).items():
        real = (paper.folder / path).resolve()
        # A full path is where a search ended, as for a package in ~/texmf.
        name = Path(asked).name if Path(asked).is_absolute() else re.sub(r"^(\.\./)+", "", asked)
        climbing |= {asked} if asked.startswith("../") else set()
        if files.setdefault(name, real).read_bytes() != real.read_bytes():
            both = " and ".join(map(os.path.relpath, (files[name], real)))
            raise FigflowError(f"{both} would both be {name} in the archive. Rename one.")
    if not climbing:
        return dict(files)
    tops = {re.escape(Path(re.sub(r"^(\.\./)+", "", name).split("/")[0]).stem) for name in climbing}
    up = re.compile(os.fsencode(rf"(?<![\w./])(\./)?(\.\./)+(?=({'|'.join(tops)})\b|\}})"))
    return {
        name: up.sub(b"./", path.read_bytes()) if name.endswith(_TEXT) else path
        for name, path in files.items()
    }


def prove(archive: Path, main: Path, paper: Typeset, work: Path) -> int:
    """Compile it as arXiv would, with pdflatex and no BibTeX. Returns its number of pages."""
    with tempfile.TemporaryDirectory(prefix="figflow-") as empty:
        with tarfile.open(archive) as packed:
            packed.extractall(empty, filter="data")
        try:
            options = ["-norc", "-pdf", "-bibtex-", "-no-shell-escape"]
            again = typesetting.latexmk(Path(empty, main.name), work, options, _BARE)
        except FigflowError as error:
            why = str(error).replace(f"{empty}{os.sep}", "")
            raise FigflowError(f"the archive does not compile by itself. {why}") from None
        outside = [
            path
            for path in _own(again)
            if not (again.folder / path).resolve().is_relative_to(again.folder)
        ]
    if outside:
        raise FigflowError(
            f"arXiv would not find {listing(outside, 3)}. Give a path from {main}'s folder."
        )
    before, after = _text(paper.pdf), _text(again.pdf)
    if before != after:
        page = next((n for n, a in enumerate(after) if before[n : n + 1] != [a]), len(after))
        raise FigflowError(
            f"the archive compiles to other text than the paper does, from page {page + 1}. "
            f"Compare {again.pdf} with {paper.pdf}."
        )
    return len(after)


def _text(pdf: Path) -> list[str]:
    with closing(pypdfium2.PdfDocument(pdf)) as document:
        return [page.get_textpage().get_text_bounded() for page in document]
