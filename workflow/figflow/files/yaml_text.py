"""Data in YAML, as plain data. Bare scalars, such as `no` and `1:30`, keep their spelling."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from figflow.errors import FigflowError, place
from figflow.files.plain import CHARACTERS_PER_VALUE, Allowance, Numeral, keyed
from figflow.files.streams import read_text
from figflow.files.tidying import tidy

_PREFIX = "tag:yaml.org,2002:"
_TAGS = ("!", "str", "int", "float", "bool", "null", "timestamp", "seq", "map", "python/tuple")
_WORDS = dict.fromkeys(["", "~", "null"]) | {
    word: word.replace(".", "") for word in (".inf", "+.inf", "-.inf", ".nan")
}


def documents(path: Path) -> list[Any]:
    text = tidy(read_text(path))
    builder = _Builder(text)
    try:
        starts = (each for each in builder.events if isinstance(each, yaml.DocumentStartEvent))
        return [builder.value(next(builder.events), 0) for _ in starts]
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else None
        written = "".join(text.splitlines()[line - 1 : line]) if line else ""
        hint = ". Indent with spaces, not tabs" * written.lstrip(" ").startswith("\t")
        raise FigflowError(
            f"{place(path, line)}: not valid YAML at {written[:60]!r} ({error.problem}){hint}"
        ) from None
    except yaml.YAMLError as error:
        raise FigflowError(f"{path}: is not YAML text ({str(error).splitlines()[0]})") from None
    except (ValueError, RecursionError) as error:
        raise FigflowError(f"{place(path, builder.line)}: {error}") from None


class _Builder:
    """Works from events, because libyaml's composer recurses without a limit."""

    def __init__(self, text: str) -> None:
        self.events = yaml.parse(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader))
        self.allowance, self.line = Allowance(len(text)), 1
        self.anchors: dict[str, tuple[Any, int]] = {}  # with the number of values in each

    def value(self, event: Any, depth: int) -> Any:
        self.line, before = event.start_mark.line + 1, self.allowance.spent
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                raise ValueError(f"*{event.anchor} is not defined yet, or holds itself")
            value, size = self.anchors[event.anchor]
            self.allowance.spend(size)
            return value
        if (tag := (event.tag or "!").removeprefix(_PREFIX)) not in _TAGS:
            raise ValueError(f"the tag {tag} is not plain data. Write the file with yaml.safe_dump")
        self.allowance.spend(1 + len(getattr(event, "value", "")) // CHARACTERS_PER_VALUE, depth)
        if isinstance(event, yaml.ScalarEvent):
            bare = tag != "str" and (tag != "!" or not event.style)
            value = _WORDS.get(event.value.lower(), Numeral(event.value)) if bare else event.value
        else:
            value = [*self._items(depth + 1)]
            self.line = event.start_mark.line + 1
            if isinstance(event, yaml.MappingStartEvent):
                value = _merged(keyed(zip(value[::2], value[1::2], strict=True)))
        if event.anchor:
            self.anchors[event.anchor] = value, self.allowance.spent - before
        return value

    def _items(self, depth: int) -> Iterator[Any]:
        while not isinstance(event := next(self.events), yaml.CollectionEndEvent):
            yield self.value(event, depth)


def _merged(own: dict[str, Any]) -> dict[str, Any]:
    bases = own.pop("<<", [])
    for base in bases if isinstance(bases, list) else [bases]:
        if not isinstance(base, dict):
            raise ValueError("<< merges mappings only")
        own |= {key: value for key, value in base.items() if key not in own}
    return own
