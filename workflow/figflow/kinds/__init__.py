"""One module for each figure kind; see `Kind`. Names that start with an underscore are shared."""

from __future__ import annotations

import importlib
import pkgutil
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING, Any, Protocol, cast

if TYPE_CHECKING:
    import pandas as pd

    from figflow.kinds._canvas import Canvas
    from figflow.spec.figures import Panel
    from figflow.tables.selection import Selection


@dataclass
class Computed:
    """What the slice stage hands to the draw stage. All but `frame` must be JSON values."""

    frame: pd.DataFrame
    """The numbers to plot, and so the CSV. Columns that start with `_` stay out of the CSV."""
    series: dict[str, dict[str, Any]] = field(default_factory=dict)
    """Each series that needs a look, in legend order, with the column values that make it one."""
    details: dict[str, dict[str, Any]] = field(default_factory=dict)
    """More of a series' columns, for `label` to use."""
    stats: dict[str, dict[str, float]] = field(default_factory=dict)
    """Each series' statistics, from the full data, for `numbers` and `tables`."""
    notes: list[str] = field(default_factory=list)
    """What the user should be told, such as rows that were left out."""
    extra: dict[str, Any] = field(default_factory=dict)
    """Whatever else `draw` needs. `span_s` holds the limits of a time axis that can be shared."""


class Kind(Protocol):
    Options: type[Panel]

    def table(self, data: Selection, options: Any) -> str:
        """The table whose columns `facet` can name."""

    def compute(self, data: Selection, options: Any) -> Computed:
        """Sees only the options that are not marked `Cosmetic`."""

    def draw(self, canvas: Canvas, computed: Computed, options: Any) -> pd.DataFrame | None:
        """Returns the rows that it drew, if they are not `computed.frame`."""


@cache
def names() -> list[str]:
    found = [module.name for module in pkgutil.iter_modules(__path__) if module.name[0] != "_"]
    return [name.replace("_", "-") for name in found]


def load(name: str) -> Kind:
    return cast(Kind, importlib.import_module(f"{__name__}.{name.replace('-', '_')}"))
