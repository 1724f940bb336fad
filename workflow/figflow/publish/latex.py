"""Text that LaTeX prints as it was typed."""

import re
import unicodedata

from figstyle.formulas import pieces

HEADER = "% Written by figflow from paper.yaml. The next build replaces it.\n"

_ESCAPES = {char: "\\" + char for char in "{}$&#_%"}
_ESCAPES |= {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}"}
# The default font encoding has other glyphs in these places.
_ESCAPES |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
_ESCAPES |= {'"': r"\texttt{\char34}", "`": r"\textasciigrave{}"}
# At the start of a row, \\ would take these as its own arguments.
_ESCAPES |= {"[": "{[}", "*": "{*}"}
# pdflatex stops at these characters.
_SYMBOLS = {"≤": r"\leq", "≥": r"\geq", "≈": r"\approx", "≠": r"\neq", "∞": r"\infty"}
_SYMBOLS |= {"\N{MINUS SIGN}": "-", "λ": r"\lambda", "Λ": r"\Lambda"}
_CAPITALS = ("gamma", "delta", "theta", "xi", "pi", "sigma", "upsilon", "phi", "psi", "omega")
_SMALL = ("alpha", "beta", "epsilon", "zeta", "eta", "iota", "kappa", "mu", "nu", "rho", "tau")
_SYMBOLS |= {
    unicodedata.lookup(f"GREEK SMALL LETTER {name}"): f"\\{name}"
    for name in (*_CAPITALS, *_SMALL, "chi")
}
_SYMBOLS |= {
    unicodedata.lookup(f"GREEK CAPITAL LETTER {name}"): f"\\{name.title()}" for name in _CAPITALS
}
_ESCAPES |= {char: rf"\ensuremath{{{symbol}}}" for char, symbol in _SYMBOLS.items()}


def text(typed: str) -> str:
    parts = pieces(" ".join(unicodedata.normalize("NFC", typed).split()))
    return "".join(f"${part}$" if n % 2 else _escaped(part) for n, part in enumerate(parts))


def _escaped(line: str) -> str:
    escaped = "".join(_ESCAPES.get(char, char) for char in line if char.isprintable())
    return re.sub(r"([-',])(?=\1)", r"\1{}", escaped)  # or -- would become a dash


def number(shown: str) -> str:
    """A formatted number, fit for both text and formulas."""
    digits, _, exponent = shown.partition("e")
    power = rf"\ensuremath{{{{}}\times 10^{{{int(exponent)}}}}}" if exponent else ""
    return digits.replace("%", r"\%").replace("-", r"\ensuremath{-}") + power
