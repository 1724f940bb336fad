"""How a number is written on a panel."""

import re

from figflow.spec.marks import FORMAT


class Quoted(float):
    """Prints with a minus sign. With no format it is whole, or has three digits."""

    def __format__(self, spec: str) -> str:
        if spec.endswith("d") or (not spec and abs(self) < 1e9 and self.is_integer()):
            text = format(round(self), spec)
        else:
            text = super().__format__(spec or three_digits(self))
        return re.sub("^-", "\N{MINUS SIGN}", text)


def three_digits(number: float) -> str:
    """The format that gives them, with no exponent within reason."""
    whole = int(f"{number:.2e}".partition("e")[2]) + 1
    return f",.{max(3 - whole, 0)}f" if -4 < whole < 10 else ".3g"


def parts_of(written: str) -> tuple[str, str]:
    """A format's part for Python, and its suffix."""
    spec, suffix, bare = FORMAT.fullmatch(written).groups("")  # type: ignore[union-attr]
    return spec, "\N{MULTIPLICATION SIGN}" if (suffix or bare) == "x" else suffix or bare
