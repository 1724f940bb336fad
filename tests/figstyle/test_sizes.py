import math
import subprocess
import sys

import pytest

from figstyle.sizes import inches, is_relative
from figstyle.venues import VENUES, Venue, get_venue


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("column", 3.25),
        ("Full", 6.75),
        ("0.5 column", 1.625),
        (".3full", 2.025),
        ("3.25in", 3.25),
        ("2.54 cm", 1),
        ("50.8mm", 2),
        ("72.27pt", 1),
        ("144bp", 2),
        ("2", 2),
        (1.5, 1.5),
    ],
)
def test_lengths(value, expected):
    assert inches(value, "mlsys") == pytest.approx(expected)
    assert is_relative(value) == any(word in str(value).lower() for word in ("column", "full"))


@pytest.mark.parametrize(
    "value", [0, -1, "-2in", math.nan, math.inf, "1e999in", 240, "in", "", "3 px", True, None, [3]]
)
def test_bad_lengths(value):
    with pytest.raises(ValueError, match="size"):
        inches(value, "mlsys")


def test_venues():
    assert len(VENUES) == 26
    assert inches("column", "ieee") * 72.27 == pytest.approx(252, abs=1e-3)
    assert inches("column", "neurips") == inches("full", "neurips") == 5.5
    assert inches("0.5 full", Venue("custom", column_in=3, text_in=7)) == 3.5
    with pytest.raises(ValueError, match="did you mean 'mlsys'"):
        get_venue("mlsy")
    for column_in in (8, 0, math.nan):
        with pytest.raises(ValueError, match="column"):
            Venue("custom", column_in=column_in, text_in=7)


def test_import_is_light():
    code = (
        "import sys, figstyle, figstyle.checks; figstyle.sheets.find_sheet('paper');"
        "print({'matplotlib', 'numpy', 'pypdf', 'figflow'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
