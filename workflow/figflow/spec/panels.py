"""Options that several kinds share."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from figflow.spec.base import Scalar, Scalars, Settings, Texts
from figflow.spec.figures import Cosmetic, Panel, Text

Estimate = Literal["mean", "median", "sum", "min", "max"]
Error = Literal["ci", "sd", "se", "range", "none"]


class Plain(Panel):
    by: Texts = Field(default=[])
    """A series for each value of these columns. The default is one for each run and device."""
    unit: Annotated[str | None, Cosmetic] = None
    """The unit to show `y` in, if it holds seconds or bytes: `ms`, `GB` and so on."""


class Normalized(Plain):
    normalize: dict[str, Scalar] | str = Field(default={})
    """Divide by the baseline that has these values of `by` or `x`, as in `{policy: fifo}`; or just
    `fifo`, which can also be one of several `y`."""


class Estimated(Normalized):
    estimate: Estimate | None = None
    error: Error | None = None

    @model_validator(mode="after")
    def _compatible(self) -> Self:
        if self.error not in (None, "none") and self.estimate not in (None, "mean", "median"):
            raise ValueError(f"`error` needs a mean or a median, and `estimate` is {self.estimate}")
        return self


class Sized(Panel):
    unit: Annotated[str | None, Cosmetic] = None
    """`GiB`, `GB` and so on, or `decimal`. The default is the binary unit that fits."""


class Timed(Panel):
    time_unit: Annotated[str | None, Cosmetic] = None
    """`ms`, `s`, `min` or `h`, for an axis of seconds along the bottom."""


class Footnote(Settings):
    """A mark on some points."""

    where: dict[str, Scalars] = Field(min_length=1)
    """The points to mark. A size may have a unit, as in `budget_bytes: 4GB`."""
    mark: Annotated[Text, Field(min_length=1, max_length=3)] = "*"
    """What is printed beside each."""
    text: Text | None = None
    """Its entry in the legend. Leave it out to explain the mark in the caption."""


class Budgeted(Panel):
    thrashing: Annotated[float, Field(gt=1)] | None = None
    """Mark points that take more than this many times their baseline's time as thrashing."""
    footnotes: list[Footnote] = Field(default=[])
    """Marks on chosen points."""
    unit: Annotated[str | None, Cosmetic] = None
    """The unit of budgets: `GB`, `GiB` and so on. The default is the one that they were set in."""
