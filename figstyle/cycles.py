"""Property cycles that combine, and hatches that follow them.

A cycle here is a table with a column for each property. A sheet replaces only the columns that it
names, where matplotlib would replace the whole cycle.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import wraps
from typing import Any

from matplotlib.axes import Axes
from matplotlib.colors import to_rgba, to_rgba_array
from matplotlib.rcsetup import cycler

Columns = Mapping[str, Sequence[Any]]


@dataclass(frozen=True)
class Look:
    """How one series is drawn. Each field is a value that matplotlib takes under that name."""

    color: Any
    linestyle: Any
    marker: Any
    hatch: str | None


def repeated(columns: Columns) -> dict[str, list[Any]]:
    """Repeat the shorter columns until all have the same length."""
    length = max(1, *map(len, columns.values()))
    return {
        name: [values[i % len(values)] for i in range(length)]
        for name, values in sorted(columns.items())
    }


def prop_cycle(columns: Columns) -> Any:
    """The cycle for rcParams. It has no hatch, with which `Axes.plot` would raise."""
    return cycler(**{name: values for name, values in repeated(columns).items() if name != "hatch"})


def hatching_axes(base: type[Axes], columns: Columns) -> type[Axes]:
    """An Axes class that gives each bar or area in a cycle's colour the hatch of that colour.

    matplotlib takes only the colour from the cycle when it fills a shape.
    """
    table = repeated(columns)
    pairs = list(zip(map(to_rgba, table["color"]), table["hatch"], strict=True))
    hatches = dict(reversed(pairs))  # a repeated colour keeps its first hatch

    def hatched(method: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(method)
        def draw(self: Axes, *args: Any, **kwargs: Any) -> Any:
            if "hatch" in kwargs:
                return method(self, *args, **kwargs)
            patches, collections = len(self.patches), len(self.collections)
            result = method(self, *args, **kwargs)
            for shape in [*self.patches[patches:], *self.collections[collections:]]:
                _hatch(shape, hatches)
            return result

        return draw

    # barh and grouped_bar go through bar.
    names = ("bar", "hist", "fill", "fill_between", "fill_betweenx", "stackplot", "pie")
    return type("HatchingAxes", (base,), {name: hatched(getattr(base, name)) for name in names})


def _hatch(shape: Any, hatches: Mapping[Any, str]) -> None:
    faces = to_rgba_array(shape.get_facecolor())
    if len(faces) == 1 and (hatch := hatches.get(tuple(faces[0]))):
        shape.set_hatch(hatch)
        # Some viewers draw a hatch with the edge's opacity, even where the edge has no width.
        if not to_rgba_array(shape.get_edgecolor())[:, 3].any():
            shape.set(edgecolor=faces[0], linewidth=0)
        shape.set_hatchcolor("white" if faces[0] @ (0.299, 0.587, 0.114, 0) < 0.42 else "black")
