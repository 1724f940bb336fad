"""Labels in scripts that the bundled fonts lack."""

import shutil

import pypdf
import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.t2CharStringPen import T2CharStringPen

from figflow.errors import FigflowError
from figstyle.checks import check_pdf
from papers import Paper

WORDS = "模型デ모"
SETTINGS = r"""
datasets: {d: d.csv}
figures:
  f: {kind: bar, data: d, x: model, y: time_s, title: {math: '模型 $\alpha$'}}
"""


def write_font(path):
    """With PostScript outlines, as most such fonts have. Each character is a triangle."""
    names = [".notdef", "space", *(f"uni{ord(char):X}" for char in WORDS)]
    pen = T2CharStringPen(1000, None)
    pen.moveTo((100, 0))
    pen.curveTo((300, 50), (700, 50), (900, 0))
    pen.lineTo((500, 700))
    pen.closePath()
    font = FontBuilder(1000, isTTF=False)
    font.setupGlyphOrder(names)
    font.setupCharacterMap(dict(zip(map(ord, f" {WORDS}"), names[1:], strict=True)))
    font.setupCFF("Wedge", {}, {name: pen.getCharString() for name in names}, {})
    font.setupHorizontalMetrics(dict.fromkeys(names, (1000, 100)))
    font.setupHorizontalHeader(ascent=800, descent=-200)
    font.setupNameTable({"familyName": "Wedge", "styleName": "Regular", "psName": "Wedge"})
    font.setupOS2(usWeightClass=400)
    font.setupPost()
    font.save(path)


def test_a_label_prints_in_the_named_font_or_says_how(tmp_path):
    paper = Paper(tmp_path, SETTINGS)
    paper.write("d.csv", "model,time_s\nデ,1\n모,2\n")
    with pytest.raises(FigflowError, match=r"no font can print '.*`fonts: \["):
        paper.build()
    assert not (paper / "figures/f.pdf").exists()
    paper.write("paper.yaml", SETTINGS + "fonts: [DejaVu Sanz]")
    with pytest.raises(FigflowError, match="did you mean 'DejaVu Sans'"):
        paper.build()
    if shutil.which("latex"):
        paper.write("paper.yaml", SETTINGS + "usetex: true")
        with pytest.raises(FigflowError, match="turn usetex off, and name a font"):
            paper.build()

    write_font(paper / "wedge.otf")
    paper.write("paper.yaml", SETTINGS + "fonts: [wedge.otf]")
    paper.build()
    assert check_pdf(paper / "figures/f.pdf", "mlsys") == []
    page = pypdf.PdfReader(paper / "figures/f.pdf").pages[0]
    assert set(WORDS) <= set(page.extract_text())
    for font in page["/Resources"]["/Font"].values():
        embedded = font.get_object()["/DescendantFonts"][0].get_object()["/FontDescriptor"]
        assert embedded["/FontFile2"].get_data()[:4] == b"\0\1\0\0"  # TrueType, as it is declared
    assert "wedge.otf" in paper.plan().figures["f"].files
