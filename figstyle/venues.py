"""Page widths and figure rules of each venue."""

import math
from dataclasses import dataclass
from difflib import get_close_matches
from types import MappingProxyType

TEX_PT_PER_INCH = 72.27
MAX_INCHES = 200.0  # the largest page that PDF allows


@dataclass(frozen=True)
class Venue:
    """What a venue asks of a figure. On a one-column page, `column_in` equals `text_in`."""

    name: str
    column_in: float
    text_in: float
    min_font_pt: float = 6
    min_line_pt: float = 0.25
    font_pt: float = 8

    def __post_init__(self) -> None:
        for field in ("column_in", "text_in", "min_font_pt", "min_line_pt", "font_pt"):
            value = getattr(self, field)
            number = isinstance(value, int | float) and not isinstance(value, bool)
            if not (number and math.isfinite(value) and 0 < value <= MAX_INCHES):
                raise ValueError(
                    f"venue {self.name!r}: {field} is {value!r}; "
                    f"give a number above 0 and at most {MAX_INCHES:g}"
                )
        if self.column_in > self.text_in:
            raise ValueError(
                f"venue {self.name!r}: the column ({self.column_in:g} in) is wider than the text "
                f"({self.text_in:g} in); on a one-column page give both the same width"
            )
        if self.font_pt < self.min_font_pt:
            raise ValueError(
                f"venue {self.name!r}: font_pt ({self.font_pt:g}) is under min_font_pt "
                f"({self.min_font_pt:g}); raise font_pt"
            )


# \columnwidth and \textwidth in TeX points, as pdflatex prints them, and the thinnest line.
_MEASURED = (
    ("usenix", 241.02039, 505.89, 0.25),
    ("acm-sigconf", 241.14749, 506.295, 0.25),
    ("acm-sigplan", 240.94499, 505.89, 0.25),
    ("ieee", 252.0, 516.0, 0.25),
    ("mlsys", 234.8775, 487.8225, 0.5),
    ("icml", 234.8775, 487.8225, 0.5),
    ("neurips", 397.48499, 397.48499, 0.25),
    ("iclr", 397.48499, 397.48499, 0.25),
)

VENUES = MappingProxyType(
    {
        name: Venue(
            name,
            round(column_pt / TEX_PT_PER_INCH, 6),
            round(text_pt / TEX_PT_PER_INCH, 6),
            min_line_pt=line_pt,
        )
        for name, column_pt, text_pt, line_pt in _MEASURED
    }
)


def get_venue(venue: str | Venue) -> Venue:
    """Look a venue up by name; a `Venue` is returned as it is."""
    if isinstance(venue, Venue):
        return venue
    name = str(venue).strip().lower()
    if name in VENUES:
        return VENUES[name]
    near = get_close_matches(name, VENUES, n=1)
    hint = f" (did you mean {near[0]!r}?)" if near else ""
    raise ValueError(f"unknown venue {venue!r}{hint}; the venues are {', '.join(VENUES)}")
