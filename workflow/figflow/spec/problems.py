"""Everything that is wrong with a paper.yaml, gathered so that one run reports it all."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError

from figflow.errors import FigflowError, suggest
from figflow.spec.document import Document, Key
from figflow.spec.meanings import meanings

Model = TypeVar("Model", bound=BaseModel)

_MAPPING = "should be a mapping of keys to values"
_PLAIN = {"dict_type": _MAPPING, "model_type": _MAPPING, "tuple_type": "should be a list"}

_NOT_FOR_FIGURES = (
    (r"[xy](label|lim|scale|ticks|ticklabels)", "It goes under `axes`, as in `axes: {KEY: ...}`."),
    (r"log[xy]?|[xy]log", "Write `axes: {xscale: log}`, or yscale."),
    (r"hue|group|group_?by", "`by` makes a series for each value of a column."),
    (r"query|select", "`where` and `filter` choose rows, as in `where: {policy: fifo}`."),
    (r"baseline|relative_to", "`normalize` divides by a baseline."),
    (r"figsize|size", "Give `width` and `height`, as in `width: column, height: 2in`."),
    (r"colou?rs?|palette|linestyle|marker|hatch", "Looks go under the paper's `series`, by value."),
    (r"sql", "A query is a dataset of its own, which `data` then names."),
    (r"path|file|dataset|source", "`data` names one of `datasets`, which holds the path."),
    (
        r"units|columns|missing|pattern|timezone|melt",
        "It belongs to the dataset, beside its `path`.",
    ),
)


def _models(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _models(argument)


def _keys_at(model: type[BaseModel], location: Key) -> list[str]:
    models = [model]
    for step in location:
        fields = [each.model_fields[str(step)] for each in models if step in each.model_fields]
        models = [inner for field in fields for inner in _models(field.annotation)] or models
    return [field.alias or name for each in models for name, field in each.model_fields.items()]


def _written(value: Any, location: Key) -> Key:
    """The steps of a pydantic location that exist in the file: it also names union members."""
    steps: list[str | int] = []
    for step in location:
        if isinstance(value, dict | list) and step in (
            value if isinstance(value, dict) else range(len(value))
        ):
            value = value[step]  # type: ignore[index]
            steps.append(step)
    return tuple(steps)


def unknown_key(name: str, known: Sequence[str]) -> str:
    """Says where a key belongs, if it is another section's, matplotlib's or seaborn's."""
    if "width" in known or "kind" in known:
        for names, advice in _NOT_FOR_FIGURES:
            if re.fullmatch(names, name):
                return f"unknown key. {advice.replace('KEY', name)}"
    if "path" in known and name in ("where", "window", "by", "kind", "x", "y", "label"):
        return "unknown key. It belongs to a figure, not to its dataset."
    return f"unknown key. {suggest(name, dict.fromkeys(known))}"


class Problems:
    def __init__(self, document: Document) -> None:
        self.document = document
        self._found: dict[Key, str] = {}

    def add(self, key: Key, problem: str) -> None:
        self._found.setdefault(key, problem)

    @contextmanager
    def at(self, *key: str | int) -> Iterator[None]:
        """Record a ValueError from the block as a problem with this key."""
        try:
            yield
        except (ValueError, FigflowError) as error:
            self.add(key, str(error))

    def validate(
        self, model: type[Model], value: Any, key: Key, outer: Key | None = None
    ) -> Model | None:
        """`value` as a model. Keys that it took from the mapping at `outer` are blamed there."""
        try:
            return model.model_validate(value)
        except ValidationError as failure:
            errors = failure.errors()
        # A misspelt key also makes the right one missing, and the first message says it all.
        unknown = {error["loc"][:-1] for error in errors if error["type"] == "extra_forbidden"}
        for error in errors:
            location = error["loc"]
            steps = _written(value, location)
            if error["type"] == "extra_forbidden":
                problem = unknown_key(str(location[-1]), _keys_at(model, location[:-1]))
            elif error["type"] == "missing" and isinstance(location[-1], int):
                problem = "has too few values"
            elif error["type"] == "too_long":
                problem = f"has too many values; it takes {error['ctx']['max_length']}"
            elif error["type"] == "missing":
                if location[:-1] in unknown:
                    continue
                said = meanings(model).get(str(location[0]), "") if len(location) == 1 else ""
                meaning = " ".join(said.split())
                problem = f"needs the key '{location[-1]}'" + f". {meaning}" * bool(meaning)
            elif error["type"] == "value_error":
                problem = error["msg"].removeprefix("Value error, ")
            else:
                wanted = _PLAIN.get(error["type"], error["msg"].removeprefix("Input "))
                given = "empty" if error["input"] is None else f"{error['input']!r:.60}"
                problem = f"{wanted[0].lower()}{wanted[1:]}, but is {given}"
            inherited = steps and (*key, steps[0]) not in self.document.lines
            self.add((*(outer if outer and inherited else key), *steps), problem)
        return None

    def raise_any(self) -> None:
        if self._found:
            lines = [self.document.message(key, problem) for key, problem in self._found.items()]
            more = [f"and {len(lines) - 20} more"] if len(lines) > 20 else []
            raise FigflowError("\n".join(lines[:20] + more))
