"""Write docs/gallery.md and its pictures from paper.yaml and the built figures."""

from __future__ import annotations

import re
import textwrap
from pathlib import Path

import pypdfium2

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


def main() -> None:
    settings = (DOCS.parent / "paper.yaml").read_text(encoding="utf-8")
    (DOCS / "gallery.md").write_text(page(settings), encoding="utf-8")
    (DOCS / "pictures").mkdir(exist_ok=True)
    for name in entries(settings):
        pdf = pypdfium2.PdfDocument(DOCS.parent / "figures" / f"{name}.pdf")
        picture = pdf[0].render(scale=DPI / 72).to_pil().convert("RGB").quantize(128)
        picture.save(DOCS / "pictures" / f"{name}.png", optimize=True)


if __name__ == "__main__":
    main()
