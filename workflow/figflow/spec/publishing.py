"""The `numbers`, `tables` and `claims` of paper.yaml, and what else follows the figures."""

import re
from collections.abc import Iterable
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, FiniteFloat, model_validator

from figflow.errors import suggest
from figflow.spec.base import Scalar, Settings, Texts, as_list
from figflow.spec.checks import CHECKS
from figflow.spec.document import Key
from figflow.spec.figures import Selecting
from figflow.spec.panels import Error, Estimate
from figflow.spec.paper import Paper
from figflow.spec.problems import Problems
from figflow.spec.resolved import (
    Quoted,
    ResolvedClaim,
    ResolvedDataset,
    ResolvedFigure,
    ResolvedPanel,
)
from figflow.spec.shaping import Sql
from figflow.spec.texts import Text
from figstyle import units
from figstyle.venues import Venue

Figures = dict[str, ResolvedFigure]
Best = Literal["min", "max"]
Waivers = dict[str, Annotated[str, Field(min_length=1)]]
VALUE = "value"
_SLACK_IN = 0.1 / 72.27  # what TeX lets pass before it reports an overfull box


def _unit(text: str) -> str:
    if units.unit_named(text) is None:
        raise ValueError(f"'{text}' is not a unit. {suggest(text, units.names().split(', '))}")
    return text


def _format(text: str) -> str:
    if not re.fullmatch(r"\+?,?(d|(\.\d{1,2})?[efg%])", text):
        raise ValueError(f'{text!r} is not a format; write one like ".2f", ".3g" or ",d"')
    return text


class Shown(Settings):
    unit: Annotated[str, AfterValidator(_unit)] | None = None
    """Convert to this unit of memory or time, or to `%`. A value does not print its unit."""
    format: Annotated[str, AfterValidator(_format)] | None = None
    """A Python number format, such as `".2f"`. The default keeps three significant digits."""

    @model_validator(mode="after")
    def _one_percentage(self) -> Self:
        if self.unit and (self.format or "").endswith("%"):
            raise ValueError(f"the format {self.format!r} already makes a percentage; drop `unit`")
        return self


class Value(Shown):
    """A statistic of a figure's full data."""

    stat: str
    """Which statistic, such as `mean`, `median`, `p99` or `max`. Each kind has its own."""
    x: Scalar | None = None
    """Take the series' point, bar or bin at this x. `stat` is then `y`, `low` or `high`."""
    panel: str | None = None
    """In a figure of several panels: its name in the CSV's `panel` column."""
    ratio: tuple[str, str] | None = None
    """Two series, or two panels: the first one's value divided by the second one's."""
    reduction: tuple[str, str] | None = None
    """Two series, or two panels: the share of the first one's value that the second one saves."""

    @model_validator(mode="after")
    def _compatible(self) -> Self:
        if self.ratio and self.reduction:
            raise ValueError("choose one of `ratio` and `reduction`")
        if (self.ratio or self.reduction) and self.unit not in (None, "%"):
            raise ValueError(f"a ratio has no unit, so it cannot be given in {self.unit}")
        return self


class Number(Value):
    """An entry of `numbers`: one LaTeX macro."""

    figure: str
    """The figure whose data it describes."""
    series: str | None = None
    """Its name in the CSV's `series` column. Leave it out if there is only one."""


class QueriedNumber(Shown):
    """An entry of `numbers` that a query gives."""

    sql: Sql
    """A query with one row of one column. Datasets and trials are its tables."""
    waive: Waivers = Field(default={})
    """Doubts about its data that `check` need not warn of, each with the reason."""


class TableColumn(Value):
    """A column of a figure's table."""

    heading: Text | None = None
    """What is printed in place of its key."""
    group: Text | None = None
    """A heading above it, which its neighbours of the same group share."""
    error: Literal["sd", "drawn"] | None = None
    """Add ± the standard deviation to a `mean`; or, with `x`, the interval that is drawn."""
    best: Best | None = None
    """Print the least or the greatest value in bold."""

    @model_validator(mode="after")
    def _has_interval(self) -> Self:
        fits = self.stat == "y" if self.error == "drawn" else self.stat == "mean"
        if self.error and (self.ratio or self.reduction or not fits):
            raise ValueError(
                "`error: sd` is for `stat: mean`, and `error: drawn` for `stat: y`, with no pair"
            )
        return self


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
    columns: dict[str, Annotated[TableColumn, BeforeValidator(_column)]] = Field(min_length=1)
    """Values by heading. A word is short for `stat`. In a pair, `each` is the row's own series."""
    best: Best | None = None
    """As a column's `best`, for those that give none."""
    among: Literal["rows", "columns"] = "rows"
    """What `best` compares: a column's rows, or a row's columns within one `group`."""
    failures: bool = False
    """Print "OOM", "Timeout" or "Error" in place of a dash, where the data says so."""
    waive: Waivers = Field(default={})
    """Doubts that `check` need not warn of, each with the reason."""


class Estimating(Shown):
    estimate: Estimate | None = None
    """What stands for the rows of one cell. The default is their mean."""
    error: Error | None = None
    """`sd` and `se` print as ±, and `ci` (95%), `range` and `iqr` as an interval."""
    per: Texts | None = None
    """Take `estimate` within each value of these columns, such as `seed`, and then their mean."""
    best: Best | None = None
    """Print the least or the greatest value in bold."""


class Measure(Estimating):
    """A `value` of a dataset's table. A word is short for `column`. Other keys default to the
    table's."""

    column: str
    """The column of values."""
    heading: Text | None = None
    """The default is the column's label and unit."""


def _measure(value: object) -> object:
    return value if isinstance(value, dict) else {"column": value}


class DatasetTable(Estimating, Selecting):
    """An entry of `tables` that comes straight from a dataset."""

    data: str
    """The name of a dataset or a trial."""
    rows: Texts = Field(min_length=1)
    """A row for each value of these columns."""
    columns: Texts = Field(default=[])
    """A column for each value of these. The word `value` places the heading of the values, which
    otherwise comes first."""
    value: Annotated[
        list[Annotated[Measure, BeforeValidator(_measure)]],
        Field(min_length=1),
        BeforeValidator(as_list, json_schema_input_type=Measure | list[Measure]),
    ]
    """What the cells hold: one column, or several."""
    heading: Annotated[
        list[Text], BeforeValidator(as_list, json_schema_input_type=Text | list[Text])
    ] = Field(default=[])
    """A heading for each of `rows`. The default is their labels."""
    among: str | None = None
    """The one of `rows` and `columns` whose values `best` compares, such as `system`."""
    failures: bool = True
    """Print "OOM", "Timeout" or "Error" in place of a dash, where the data says so."""
    waive: Waivers = Field(default={})
    """Doubts that `check` need not warn of, each with the reason."""

    @property
    def measures(self) -> list[Measure]:
        shared = self.model_dump(include=set(Estimating.model_fields))
        return [Measure(**shared | each.model_dump(exclude_unset=True)) for each in self.value]

    @model_validator(mode="after")
    def _complete(self) -> Self:
        keys = [*self.rows, *(name for name in self.columns if name != VALUE)]
        if self.heading and len(self.heading) != len(self.rows):
            raise ValueError(f"give a `heading` for each of `rows`: {', '.join(self.rows)}")
        for each in self.measures:
            if each.best and keys[1:] and not self.among:
                raise ValueError(f"say what `best` compares, with `among`: {' or '.join(keys)}")
            central = each.per or each.estimate in (None, "mean", "median", "geomean", "last")
            if each.error not in (None, "none") and not central:
                raise ValueError(f"`error` needs a mean, a median or `per`, not {each.estimate}")
        return self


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


def _check_waivers(waived: Iterable[str], key: Key, problems: Problems) -> None:
    for check in (check for check in waived if check not in CHECKS):
        problem = f"there is no check '{check}'. {suggest(check, CHECKS)}"
        problems.add((*key, "waive", check), problem)


def check_names(
    paper: Paper, datasets: Iterable[str], figures: Figures, problems: Problems
) -> None:
    for name, figure in figures.items():
        _check_waivers(figure.waive, ("figures", name), problems)
    for name in paper.hardware:
        known = [*datasets, *(n for n, f in figures.items() if f.draw.script)]
        if name not in known:
            problems.add(("hardware", name), f"there is no such dataset. {suggest(name, known)}")
    if paper.latex is not None and not paper.latex.endswith(".tex"):
        problems.add(("latex",), f"{paper.latex!r} should be the paper's main .tex file")


def _need_figure(name: str, key: Key, figures: Figures, problems: Problems) -> None:
    if name not in figures:
        problems.add((*key, "figure"), f"there is no figure '{name}'. {suggest(name, figures)}")


def numbers(paper: Paper, figures: Figures, problems: Problems) -> dict[str, Quoted]:
    resolved = {}
    for name, entry in paper.numbers.items():
        key = ("numbers", name)
        if not re.fullmatch("(?!end)[A-Za-z]+", name):
            problems.add(
                key, "a LaTeX macro's name holds only letters, and cannot start with 'end'"
            )
        if "sql" in entry:
            if queried := problems.validate(QueriedNumber, entry, key):
                options = queried.model_dump(mode="json", exclude={"waive"})
                query = ResolvedDataset(sql=queried.sql)
                resolved[name] = Quoted(None, options, query=query, waive=queried.waive)
                _check_waivers(queried.waive, key, problems)
        elif number := problems.validate(Number, entry, key):
            _need_figure(number.figure, key, figures, problems)
            resolved[name] = Quoted(number.figure, number.model_dump(mode="json"))
    return resolved


def tables(paper: Paper, figures: Figures, problems: Problems) -> dict[str, Quoted]:
    resolved, seen = {}, {"numbers": "numbers"}
    for name, entry in paper.tables.items():
        key = ("tables", name)
        if name == "numbers" or seen.setdefault(name.casefold(), name) != name:
            problems.add(key, f"it would overwrite {seen[name.casefold()]}.tex; rename the table")
        if "data" in entry:
            if own := problems.validate(DatasetTable, entry, key):
                if own.data not in (known := [*paper.datasets, *paper.trials]):
                    hint = suggest(own.data, known)
                    problems.add((*key, "data"), f"there is no dataset '{own.data}'. {hint}")
                options = {name: value for name, value in entry.items() if name != "waive"}
                chosen = ResolvedPanel(None, own.data, entry.get("where", {}), options)
                resolved[name] = Quoted(None, options, selection=chosen, waive=own.waive)
                _check_waivers(own.waive, key, problems)
        elif table := problems.validate(Table, entry, key):
            _need_figure(table.figure, key, figures, problems)
            options = table.model_dump(mode="json", exclude={"waive"})
            resolved[name] = Quoted(table.figure, options, waive=table.waive)
            _check_waivers(table.waive, key, problems)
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
    known += [f"numbers.{name}" for name, entry in paper.numbers.items() if "sql" in entry]
    known += [f"tables.{name}" for name, entry in paper.tables.items() if "data" in entry]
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
