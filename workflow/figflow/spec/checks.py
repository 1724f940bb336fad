"""The names that `waive` takes. docs/checks.md explains each."""

from figstyle.checks import CHECKS as OF_PRINT

DOUBTS = (
    # Of reading.
    "guessed-unit",
    # Of statistics.
    "pooled-rows",
    # Of drawing.
    "hidden-data",
)
CHECKS = (*OF_PRINT, *DOUBTS)
