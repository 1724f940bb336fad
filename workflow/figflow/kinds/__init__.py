"""One module or folder for each figure kind; see `Kind`."""

from __future__ import annotations

import importlib
import pkgutil
from functools import cache
from typing import TYPE_CHECKING, Any, Protocol, cast

if TYPE_CHECKING:
    from figflow.page.canvas import Canvas
    from figflow.page.plot import Plot
    from figflow.spec.figures import Panel
    from figflow.tables.result import Result
    from figflow.tables.selection import Selection


class Kind(Protocol):
    Options: type[Panel]

    def table(self, data: Selection, options: Any) -> str:
        """The table whose columns `facet` can name."""

    def compute(self, data: Selection, options: Any) -> Result:
        """Sees only the options that are not marked `Cosmetic`."""

    def draw(self, canvas: Canvas, result: Any, options: Any) -> Plot: ...


@cache
def names() -> list[str]:
    return [module.name.replace("_", "-") for module in pkgutil.iter_modules(__path__)]


def load(name: str) -> Kind:
    return cast(Kind, importlib.import_module(f"{__name__}.{name.replace('-', '_')}"))
