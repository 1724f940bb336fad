"""Write docs/gallery.md from paper.yaml, and the manual's pictures. Build both examples first."""

from __future__ import annotations

import re
import shutil
import subprocess
import tempfile
import textwrap
from pathlib import Path
from typing import Any

import pypdfium2
import yaml

DOCS = Path(__file__).parent
DPI = 130
OPENING = """# Gallery

The example paper's figures, each with its entry under `figures` in [`paper.yaml`](../paper.yaml).
`docs/make_gallery.py` writes this page. The entries use these series and datasets, which
[`data/README.md`](../data/README.md) describes:
"""


def _section(settings: str, key: str) -> str:
    return re.findall(rf"(?ms)^{key}:\n.*?(?=^[\w#]|\Z)", settings)[0].rstrip()


def entries(settings: str) -> dict[str, str]:
    """Each figure's YAML as it is written, comments included."""
    blocks = _section(settings, "figures").removeprefix("figures:\n").split("\n\n")
    return {re.findall(r"(?m)^  ([\w-]+):", block)[0]: block for block in blocks}


def page(settings: str) -> str:
    shared = f"{_section(settings, 'series')}\n\n{_section(settings, 'datasets')}"
    parts = [OPENING, f"```yaml\n{shared}\n```\n"]
    for name, block in entries(settings).items():
        parts.append(f"## {name}\n\n![{name}](pictures/{name}.png)\n")
        parts.append(f"```yaml\n{textwrap.dedent(block)}\n```\n")
    return "\n".join(parts)


def recipes() -> dict[str, Any]:
    """The recipes as one paper, with the example's series and datasets."""
    example = yaml.safe_load((DOCS.parent / "paper.yaml").read_text(encoding="utf-8"))
    settings = {key: example[key] for key in ("venue", "series", "datasets")}
    text = (DOCS / "recipes.md").read_text(encoding="utf-8")
    for block in re.findall(r"(?ms)^```yaml\n(.*?)^```", text):
        for section, own in yaml.safe_load(block).items():
            settings.setdefault(section, {}).update(own)
    return settings


def _picture(figure: Path, prefix: str = "") -> None:
    picture = pypdfium2.PdfDocument(figure)[0].render(scale=DPI / 72).to_pil()
    path = DOCS / f"pictures/{prefix}{figure.stem}.png"
    picture.convert("RGB").quantize(128).save(path, optimize=True)


def main() -> None:
    settings = (DOCS.parent / "paper.yaml").read_text(encoding="utf-8")
    (DOCS / "gallery.md").write_text(page(settings), encoding="utf-8")
    (DOCS / "pictures").mkdir(exist_ok=True)
    for name in entries(settings):
        _picture(DOCS.parent / "figures" / f"{name}.pdf")
    for figure in DOCS.parent.glob("examples/training/figures/*.pdf"):
        _picture(figure, "training-")
    with tempfile.TemporaryDirectory() as folder:
        paper = Path(folder)
        for name in ("data", "profiles"):
            (paper / name).symlink_to(DOCS.parent / name)
        shutil.copy(DOCS.parent / "Snakefile", paper)
        (paper / "paper.yaml").write_text(yaml.safe_dump(recipes(), sort_keys=False))
        subprocess.run(["snakemake", "check"], cwd=paper, check=True)
        for figure in paper.glob("figures/*.pdf"):
            _picture(figure)


if __name__ == "__main__":
    main()
