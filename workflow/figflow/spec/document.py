"""YAML text to plain values, keeping the line of every key."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from figflow.errors import FigflowError, Mistake, place
from figflow.files.streams import read_text

MAX_VALUES = 200_000
MAX_DEPTH = 40
MAX_BYTES = 4 * 2**20

Key = tuple[str | int, ...]

_INTEGER = re.compile(r"[-+]?(0|[1-9][0-9]{0,30})")
_FLOAT = re.compile(r"[-+]?((\d+\.\d*|\.\d+)([eE][-+]?\d{1,2})?|\d+[eE][-+]?\d{1,2})")
# Under these keys a number names a value in the data, where 2.10 may not be 2.1.
_NAMING = {"where", "normalize", "speedup"}
_NAMING_RESULTS = {"series", "panel", "ratio", "reduction", "rows", "x"}
_SPELLED = re.compile(r"\d+\.\d+0|\d{4,}e\d+")
_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
_QUOTE = 'Quote text that holds #, {, } or ": ", as in label: "#{job}: {model}"'


@dataclass
class Document:
    path: Path
    value: Any = None
    lines: dict[Key, int] = field(default_factory=dict)

    def message(self, key: Key, problem: str) -> str:
        """`paper.yaml:LINE: KEY: problem`, at the nearest key that was written."""
        written = next((key[:n] for n in range(len(key), 0, -1) if key[:n] in self.lines), ())
        name = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in key)
        return ": ".join(
            filter(None, [place(self.path, self.lines.get(written)), name[1:], problem])
        )

    def blame(self, entry: Key, mistake: Mistake) -> str:
        """The message, at the place in an entry where the mistake is written."""
        found = (
            key
            for key, value in _leaves(self.value, ())
            if key[: len(entry)] == entry and mistake.key in key[len(entry) :]
            if str(value) == mistake.written
        )
        return self.message(next(found, (*entry, mistake.key)), mistake.problem)


def _leaves(value: Any, key: Key) -> Iterator[tuple[Key, Any]]:
    if isinstance(value, dict | list):
        for step, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _leaves(inner, (*key, step))
    else:
        yield key, value


def read(path: Path) -> Document:
    if path.stat().st_size > MAX_BYTES:
        raise FigflowError(f"{path}: is larger than the limit of {MAX_BYTES // 2**20} MiB")
    return parse(read_text(path), path)


def parse(text: str, path: Path) -> Document:
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    builder = _Builder(Document(path), text.split("\n"))
    try:
        # libyaml's composer recurses without a limit, so depth is checked on its events first.
        loader, depth = getattr(yaml, "CBaseLoader", yaml.BaseLoader), 0
        for event in yaml.parse(text, loader):
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            if depth > MAX_DEPTH:
                raise builder.error(event, f"nesting is deeper than the limit of {MAX_DEPTH}")
        node = yaml.compose(text, loader)
    except yaml.MarkedYAMLError as error:
        raise builder.syntax_error(error) from None
    except yaml.YAMLError as error:
        raise FigflowError(f"{path}: is not YAML text ({str(error).splitlines()[0]})") from None
    builder.document.value = None if node is None else builder.build(node, ())
    return builder.document


class _Builder:
    """YAML 1.2 scalars: `1e9` is a number, while `no`, `1:30` and dates stay text."""

    def __init__(self, document: Document, text: list[str]) -> None:
        self.document, self.text, self.count = document, text, 0
        self.spellings: dict[Key, dict[float, str]] = {}

    def error(self, node: Any, problem: str) -> FigflowError:
        return FigflowError(f"{place(self.document.path, node.start_mark.line + 1)}: {problem}")

    def syntax_error(self, error: yaml.MarkedYAMLError) -> FigflowError:
        marks = [mark.line for mark in (error.context_mark, error.problem_mark) if mark] or [0]
        line, hint = min(marks[-1], len(self.text) - 1), ""
        if self.text[line].lstrip(" ").startswith("\t"):
            hint = ". Indent with spaces, not tabs"
        for number in range(line, max(min(marks[0], line - 1), 0) - 1, -1):
            bare = re.sub(r"\"[^\"]*\"|'[^']*'", "", self.text[number])
            if re.search(r"#\{|\{\w+\}|:\s+[*%@`]" if number >= marks[0] else r"#\{", bare):
                line, hint = number, f". {_QUOTE}"
        return FigflowError(f"{place(self.document.path, line + 1)}: {error.problem}{hint}")

    def build(self, node: yaml.Node, key: Key) -> Any:
        self.count += 1
        if self.count > MAX_VALUES or len(key) > MAX_DEPTH:
            raise self.error(node, f"past the limit of {MAX_VALUES:,} values or {MAX_DEPTH} levels")
        if not node.tag.endswith((":str", ":seq", ":map")):
            raise self.error(node, f"the tag {node.tag} is not allowed; settings are plain data")
        if isinstance(node, yaml.ScalarNode):
            return self._scalar(node, key)
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, key)
        for index, item in enumerate(node.value):
            self.document.lines[(*key, index)] = item.start_mark.line + 1
        return [self.build(item, (*key, index)) for index, item in enumerate(node.value)]

    def _scalar(self, node: yaml.ScalarNode, key: Key) -> Any:
        if node.style:
            return node.value
        row = node.end_mark.line
        rest = self.text[row][node.end_mark.column :] if row < len(self.text) else ""
        if re.match(r"\s*#\{" if node.value else r"\s*#[^\s#]", rest):
            raise self.error(node, f"YAML reads {rest.strip()} as a comment. {_QUOTE}")
        if node.value.lower() in _WORDS:
            return _WORDS[node.value.lower()]
        if _INTEGER.fullmatch(node.value):
            return int(node.value)
        naming = _NAMING_RESULTS if key[:1] in (("numbers",), ("tables",)) else _NAMING
        if naming & set(key[2:]) and _SPELLED.fullmatch(node.value):
            return node.value
        if key[:1] == ("trials",) and {"grid", "defaults"} & set(key[2:3]):
            self._check_spelling(node, key)
        return float(node.value) if _FLOAT.fullmatch(node.value) else node.value

    def _check_spelling(self, node: yaml.ScalarNode, key: Key) -> None:
        """As numbers, versions 2.1 and 2.10 would be one point, and 3.1 would follow 3.9."""
        if not (own := re.fullmatch(r"(\d+)\.(\d+)", node.value)):
            return
        name = next(part for part in reversed(key) if isinstance(part, str))
        # In two entries, 0.5 and 0.50 are surely one number.
        scope = key[: len(key) - isinstance(key[-1], int)] if own[1] == "0" else key[:2]
        seen = self.spellings.setdefault((*scope, name), {})
        other = seen.setdefault(float(own[0]), own[0])
        if own[2] == "10" and own[1] != "0" and seen.get(float(f"{own[1]}.9")) == f"{own[1]}.9":
            other = f"{own[1]}.9"
        if other != own[0]:
            longer = max(other, own[0], key=len)
            raise self.error(
                node,
                f"{name}: {longer} is read as the number {float(longer)}. If these are versions, "
                f'quote them: ["{other}", "{own[0]}"]',
            )

    def _mapping(self, node: yaml.MappingNode, key: Key) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        own: dict[str, Any] = {}
        for name_node, value in node.value:
            if not isinstance(name_node, yaml.ScalarNode):
                raise self.error(name_node, f"a key must be a word. {_QUOTE}")
            name = name_node.value
            if name == "<<" and not name_node.style:
                for base in value.value if isinstance(value, yaml.SequenceNode) else [value]:
                    if not isinstance(base, yaml.MappingNode):
                        raise self.error(base, "<< merges mappings only")
                    merged = self.build(base, (*key, name)) | merged
                continue
            if name in own:
                first = self.document.lines[(*key, name)]
                raise self.error(name_node, f"the key '{name}' is repeated; see line {first}")
            self.document.lines[(*key, name)] = name_node.start_mark.line + 1
            own[name] = self.build(value, (*key, name))
        return merged | own
