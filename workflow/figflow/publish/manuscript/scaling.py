"""The figures that LaTeX scaled, from where they stand in the typeset paper."""

import math
from collections.abc import Iterator
from pathlib import Path

from figstyle.checks.pdf import Document
from figstyle.venues import Venue

_SLACK = 0.01  # of the scale: 0.08 pt of an 8 pt label
_SIZE_SLACK_PT = 0.05


def warnings(paper: Document, figures: dict[str, str], venue: Venue) -> Iterator[str]:
    """Of each of `figures`, by name and path; and of any other PDF whose text became too small."""
    names = {Path(path).name: name for name, path in figures.items()}
    for page, drawing, glyphs in paper.pages:
        for placed in drawing.included:
            across, up = (round(each * page.unit_pt, 4) for each in placed.scale)
            sizes = [glyph.size * page.unit_pt for glyph in glyphs if glyph.form == placed.form]
            least = min(sizes, default=math.inf)
            small = least < venue.min_font_pt - _SIZE_SLACK_PT
            name = names.get(Path(placed.path).name)
            if max(abs(across - 1), abs(up - 1)) <= _SLACK or not (name or small):
                continue
            text = f"{page.where()}: LaTeX scaled {name or Path(placed.path).name} to {across:.0%}"
            text += f" by {up:.0%}" if abs(across - up) > _SLACK else ""
            text += f", so its smallest text is {least:.1f} pt" if math.isfinite(least) else ""
            text += f", under the {venue.min_font_pt:g} pt of {venue.name}" if small else ""
            width = _width(placed.width * across / 72, venue)
            remedy = f"Give it `width: {width}`" if name else f"Draw it {width} wide"
            yield f"{text}. {remedy}, and include it unscaled."


def _width(inches: float, venue: Venue) -> str:
    """As a part of the page where it is one, so that it follows the venue; and never too wide."""
    for word, whole in (("column", venue.column_in), ("full", venue.text_in)):
        part = round(inches / whole, 2)
        if part <= 1 and abs(part * whole - inches) < 0.001:
            return word if part == 1 else f"{part:g} {word}"
    return f"{math.floor(inches * 100 + 0.1) / 100:g}in"
