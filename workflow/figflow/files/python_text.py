"""Lists and dicts as Python prints them, as plain data. They are parsed, and never run."""

import ast
import re
import warnings
from pathlib import Path
from typing import Any

from figflow.errors import FigflowError, place
from figflow.files.json_text import MAX_DEPTH
from figflow.files.plain import keyed
from figflow.files.streams import read_text
from figflow.files.tidying import tidy

MAX_CHARACTERS = 8 * 2**20  # a syntax tree takes over a hundred times its text
_NAMES = {"nan": float("nan"), "inf": float("inf"), "true": True, "false": False, "null": None}
_WRAPPER = re.compile(r"(np\.)?(array|tensor|(u?int|float)\d+|str_)")
_ADVICE = "The file may hold only lists, dicts, numbers and text. Read a log with a `pattern`."


def documents(path: Path) -> list[Any]:
    text = re.sub(r"(?m)^[ \t]+", "", tidy(read_text(path)))
    if len(text) > MAX_CHARACTERS:
        raise FigflowError(
            f"{path}: is larger than {MAX_CHARACTERS // 2**20} MiB, the limit for printed Python "
            "values. Save them as JSON Lines."
        )
    line, found = None, []
    try:
        with warnings.catch_warnings(action="ignore"):  # of escapes such as \d
            statements = ast.parse(text).body
        for each in statements:
            line = each.lineno
            found.append(_value(each.value if isinstance(each, ast.Expr) else each, 0))
    except SyntaxError as error:
        raise FigflowError(f"{place(path, error.lineno)}: {error.msg}. {_ADVICE}") from None
    except (RecursionError, MemoryError):
        raise FigflowError(
            f"{place(path, line)}: is nested deeper than the limit of {MAX_DEPTH} levels"
        ) from None
    except ValueError as error:
        raise FigflowError(f"{place(path, line)}: {error}. {_ADVICE}") from None
    return found


def _value(node: ast.AST | None, depth: int) -> Any:
    if depth > MAX_DEPTH:
        raise RecursionError
    match node:
        case ast.Constant(None | int() | float() | str() as value):
            return value
        case ast.Name(name) if name in _NAMES:
            return _NAMES[name]
        case ast.UnaryOp(ast.USub(), ast.Constant(int() | float()) | ast.Name("inf") as number):
            return -_value(number, depth)
        case ast.List(items) | ast.Tuple(items) | ast.Set(items):
            return [_value(item, depth + 1) for item in items]
        case ast.Dict(keys, items):
            pairs = zip(keys, items, strict=True)
            return keyed((_value(key, depth + 1), _value(item, depth + 1)) for key, item in pairs)
        case ast.Call(name, [inner]) if _WRAPPER.fullmatch(ast.unparse(name)):
            return _value(inner, depth + 1)
    raise ValueError(f"{ast.unparse(node)[:60] if node else '**'!r} is not a value")
