"""Fonts for what the sheets' own lack, such as Chinese, Japanese and Korean."""

import importlib
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib import cbook, font_manager
from matplotlib.figure import Figure
from matplotlib.text import Text


def add(fonts: Iterable[str]) -> None:
    """Put these, each a family's name or a file, after the fonts of the style in force."""
    mpl.rcParams["font.family"] = [*mpl.rcParams["font.family"], *map(_family, fonts)]


@contextmanager
def as_truetype() -> Iterator[None]:
    """While a PDF is saved. matplotlib declares each font as TrueType, whatever its outlines are.

    Most fonts of those scripts have PostScript outlines, which a strict viewer would then refuse.
    """
    backend: Any = importlib.import_module("matplotlib.backends._backend_pdf_ps")
    write = backend.font_as_file
    backend.font_as_file = lambda font: write(_quadratic(font) if "CFF " in font else font)
    try:
        yield
    finally:
        backend.font_as_file = write


def _quadratic(subset: Any) -> Any:
    from fontTools.fontBuilder import FontBuilder
    from fontTools.pens.cu2quPen import Cu2QuPen
    from fontTools.pens.ttGlyphPen import TTGlyphPen

    outlines, glyphs = subset.getGlyphSet(), {}
    for name in subset.getGlyphOrder():
        pen = TTGlyphPen(None)
        outlines[name].draw(Cu2QuPen(pen, max_err=1, reverse_direction=True))
        glyphs[name] = pen.glyph()
    made = FontBuilder(subset["head"].unitsPerEm, isTTF=True)
    made.updateHead(created=subset["head"].created, modified=subset["head"].modified)
    made.setupGlyphOrder(list(glyphs))
    made.setupCharacterMap(subset.getBestCmap() or {})
    made.setupGlyf(glyphs)
    made.setupHorizontalMetrics(
        {name: (outlines[name].width, getattr(each, "xMin", 0)) for name, each in glyphs.items()}
    )
    made.setupHorizontalHeader(ascent=subset["hhea"].ascent, descent=subset["hhea"].descent)
    made.setupNameTable({})
    made.setupPost(keepGlyphNames=False)
    return made.font


def _family(font: str) -> str:
    manager = font_manager.fontManager
    if Path(font).is_file():
        known = len(manager.ttflist)
        try:
            manager.addfont(font)
        except (RuntimeError, OSError):
            raise ValueError(f"{font}: not a TrueType or OpenType font") from None
        # It comes before an installed font of the same name.
        manager.ttflist[:] = manager.ttflist[known:] + manager.ttflist[:known]
        return manager.ttflist[0].name
    if font.lower() not in _installed():
        # matplotlib lists the fonts once, and does not see one that is installed later.
        for path in {*font_manager.findSystemFonts()} - {each.fname for each in manager.ttflist}:
            with suppress(RuntimeError, OSError, NotImplementedError):
                manager.addfont(path)
    if font.lower() not in (installed := _installed()):
        near = get_close_matches(font.lower(), installed, n=1)
        hint = f" (did you mean {installed[near[0]]!r}?)" if near else ""
        raise ValueError(f"no font {font!r} is installed{hint}; install it, or give its file")
    return installed[font.lower()]


def _installed() -> dict[str, str]:
    return {each.name.lower(): each.name for each in font_manager.fontManager.ttflist}


def _lacking(characters: set[str], families: Iterable[str]) -> set[str]:
    for family in families:
        with suppress(ValueError):
            wanted = font_manager.FontProperties(family=[family])
            font = font_manager.get_font(font_manager.findfont(wanted, fallback_to_default=False))
            characters = {char for char in characters if not font.get_char_index(ord(char))}
    return characters


def cover(fig: Figure) -> list[str]:
    """Give each text in those scripts a font that has it. Returns the texts that none has."""
    left, families = [], mpl.rcParams["font.family"]
    for text in fig.findobj(Text):
        words = text.get_text() if text.get_visible() and not text.get_usetex() else ""
        wide = {c for c in words if c.isalpha() and unicodedata.east_asian_width(c) in "WFH"}
        if not wide:
            continue
        own = text.get_fontfamily()
        if cbook.is_math_text(words):  # the words around a formula have only the first font
            own = sorted([*own, *families], key=lambda name: len(_lacking(wide, [name])))[:1]
        elif _lacking(wide, own):
            own = [*own, *families]
        text.set_fontfamily(own)
        left += [words] if _lacking(wide, own) else []
    return left
