"""The `numbers`, `tables` and `claims` of paper.yaml, and what else follows the figures."""

import re
from collections.abc import Iterable
from typing import Annotated, Self

from pydantic import AfterValidator, BeforeValidator, Field, FiniteFloat, model_validator

from figflow.errors import suggest
from figflow.spec.base import Scalar, Settings, Texts
from figflow.spec.checks import CHECKS
from figflow.spec.document import Key
from figflow.spec.paper import Paper
from figflow.spec.problems import Problems
from figflow.spec.resolved import Quoted, ResolvedClaim, ResolvedFigure
from figflow.spec.texts import Text
from figstyle import units
from figstyle.venues import Venue

Figures = dict[str, ResolvedFigure]
_SLACK_IN = 0.1 / 72.27  # what TeX lets pass before it reports an overfull box


def _unit(text: str) -> str:
    if units.unit_named(text) is None:
        raise ValueError(f"'{text}' is not a unit. {suggest(text, units.names().split(', '))}")
    return text


def _format(text: str) -> str:
    if not re.fullmatch(r"\+?,?(d|(\.\d{1,2})?[efg%])", text):
        raise ValueError(f'{text!r} is not a format; write one like ".2f", ".3g" or ",d"')
    return text


class Value(Settings):
    """A statistic of a figure's full data."""

    stat: str
    """Which statistic, such as `mean`, `median`, `p99` or `max`. Each kind has its own."""
    x: Scalar | None = None
    """In a `sweep`, `bar` or `line`: take the point at this x. `stat` is `y`, `low` or `high`."""
    panel: str | None = None
    """In a figure of several panels: its name in the CSV's `panel` column."""
    ratio: tuple[str, str] | None = None
    """Two series, or two panels: the first one's value divided by the second one's."""
    reduction: tuple[str, str] | None = None
    """Two series, or two panels: the share of the first one's value that the second one saves."""
    unit: Annotated[str, AfterValidator(_unit)] | None = None
    """Convert to this unit of memory or time, or to `%`. The unit itself is not printed."""
    format: Annotated[str, AfterValidator(_format)] | None = None
    """A Python number format, such as `".2f"`. The default keeps three significant digits."""

    @model_validator(mode="after")
    def _compatible(self) -> Self:
        if self.ratio and self.reduction:
            raise ValueError("choose one of `ratio` and `reduction`")
        if (self.ratio or self.reduction) and self.unit not in (None, "%"):
            raise ValueError(f"a ratio has no unit, so it cannot be given in {self.unit}")
        if self.unit and (self.format or "").endswith("%"):
            raise ValueError(f"the format {self.format!r} already makes a percentage; drop `unit`")
        return self


class Number(Value):
    """An entry of `numbers`: one LaTeX macro."""

    figure: str
    """The figure whose data it describes."""
    series: str | None = None
    """Its name in the CSV's `series` column. Leave it out if there is only one."""


def _column(value: object) -> object:
    return {"stat": value} if isinstance(value, str) else value


class Table(Settings):
    """An entry of `tables`: a booktabs `tabular` with a row for each series."""

    figure: str
    """The figure whose data it describes."""
    panel: str | None = None
    """The panel for the columns that name none."""
    rows: Texts = Field(default=[])
    """The series or panels to list. The default is all, in the figure's order."""
    heading: Text = ""
    """The heading of the first column, which holds the series' labels."""
    columns: dict[str, Annotated[Value, BeforeValidator(_column)]] = Field(min_length=1)
    """Values by heading. A word is short for `stat`. In a pair, `each` is the row's own series."""


class Claim(Settings):
    """An entry of `claims`: what the paper says of a number."""

    number: str
    """An entry of `numbers`. It is compared in its `unit`, before rounding."""
    at_least: FiniteFloat | None = None
    """The lowest value for which the claim holds."""
    at_most: FiniteFloat | None = None
    """The highest value for which the claim holds."""

    @model_validator(mode="after")
    def _bounded(self) -> Self:
        if self.at_least is None and self.at_most is None:
            raise ValueError("give `at_least`, `at_most` or both")
        if self.at_least is not None and self.at_most is not None and self.at_least > self.at_most:
            raise ValueError(f"nothing is at least {self.at_least:g} and at most {self.at_most:g}")
        return self


def check_names(
    paper: Paper, datasets: Iterable[str], figures: Figures, problems: Problems
) -> None:
    for name, figure in figures.items():
        for check in (check for check in figure.waive if check not in CHECKS):
            problem = f"there is no check '{check}'. {suggest(check, CHECKS)}"
            problems.add(("figures", name, "waive", check), problem)
    for name in paper.hardware:
        known = [*datasets, *(n for n, f in figures.items() if f.draw.script)]
        if name not in known:
            problems.add(("hardware", name), f"there is no such dataset. {suggest(name, known)}")
    if paper.latex is not None and not paper.latex.endswith(".tex"):
        problems.add(("latex",), f"{paper.latex!r} should be the paper's main .tex file")


def _need_statistics(name: str, key: Key, figures: Figures, problems: Problems) -> None:
    if name not in figures:
        problems.add((*key, "figure"), f"there is no figure '{name}'. {suggest(name, figures)}")
    elif not figures[name].draw.panels:
        problem = (
            f"'{name}' is drawn by a script and has no statistics; name a figure with a `kind`"
        )
        problems.add((*key, "figure"), problem)


def numbers(paper: Paper, figures: Figures, problems: Problems) -> dict[str, Quoted]:
    resolved = {}
    for name, entry in paper.numbers.items():
        key = ("numbers", name)
        if not re.fullmatch("(?!end)[A-Za-z]+", name):
            problems.add(
                key, "a LaTeX macro's name holds only letters, and cannot start with 'end'"
            )
        if number := problems.validate(Number, entry, key):
            _need_statistics(number.figure, key, figures, problems)
            resolved[name] = Quoted(number.figure, number.model_dump(mode="json"))
    return resolved


def tables(paper: Paper, figures: Figures, problems: Problems) -> dict[str, Quoted]:
    resolved, seen = {}, {"numbers": "numbers"}
    for name, entry in paper.tables.items():
        key = ("tables", name)
        if name == "numbers" or seen.setdefault(name.casefold(), name) != name:
            problems.add(key, f"it would overwrite {seen[name.casefold()]}.tex; rename the table")
        if table := problems.validate(Table, entry, key):
            _need_statistics(table.figure, key, figures, problems)
            resolved[name] = Quoted(table.figure, table.model_dump(mode="json"))
    return resolved


def claims(paper: Paper, problems: Problems) -> dict[str, ResolvedClaim]:
    resolved = {}
    for name, entry in paper.claims.items():
        if claim := problems.validate(Claim, entry, ("claims", name)):
            if claim.number not in paper.numbers:
                hint = suggest(claim.number, paper.numbers)
                problems.add(
                    ("claims", name, "number"), f"there is no number '{claim.number}'. {hint}"
                )
            resolved[name] = ResolvedClaim(**claim.model_dump())
    return resolved


def tolerance(paper: Paper, problems: Problems) -> dict[str, float]:
    """As fractions. A bare 5 could mean 5% or 500%, so the sign is required."""
    if paper.tolerance is None:
        return {}
    by_name = isinstance(paper.tolerance, dict)
    known, resolved = ["all", *paper.figures, *paper.trials], {}
    for name, share in (paper.tolerance if by_name else {"all": paper.tolerance}).items():
        key = ("tolerance", name) if by_name else ("tolerance",)
        if name not in known:
            problems.add(key, f"there is no such figure or trial. {suggest(name, known)}")
        elif found := re.fullmatch(r"(\d{1,6}(?:\.\d*)?|\.\d+) ?%|0", str(share)):
            resolved[name] = float(found[1] or 0) / 100
        else:
            problems.add(key, f"{share!r} should be a percentage, such as 5%")
    return resolved


def too_wide(paper: Paper, figures: Figures, venue: Venue) -> list[str]:
    """The widths that the `page-width` check will report, known before anything is drawn."""
    notes = []
    for name, figure in figures.items():
        width = figure.draw.width_in
        if "page-width" in figure.waive:
            continue
        if width > venue.text_in + _SLACK_IN:
            room, remedy = f"{venue.text_in:.2f} in text", "full"
        elif venue.column_in + _SLACK_IN < width < 1.1 * venue.column_in:
            room, remedy = f"{venue.column_in:.2f} in column", "column"
        else:
            continue
        notes.append(
            f"figures.{name}: width {paper.figures[name]['width']} does not fit the {room} of "
            f"{venue.name}. `width: {remedy}` follows the venue."
        )
    return notes
