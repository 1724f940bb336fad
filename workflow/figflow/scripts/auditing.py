"""Python's audit events, which show each file that Python code opens, lists or changes."""

import importlib
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache, wraps
from typing import Any

# Called with a verb (read, list, write or mkdir) and an absolute path.
Listener = Callable[[str, str], None]

_READ, _WRITE = "figflow.read", "figflow.write"
# For each event, its verb, and the places of its paths with those of their folder descriptors.
_EVENTS: dict[str, tuple[str, dict[int, int | None]]] = {
    _READ: ("read", {0: None}),
    _WRITE: ("write", {0: None}),
    "sqlite3.connect": ("read", {0: None}),
    "os.listdir": ("list", {0: None}),
    "os.scandir": ("list", {0: None}),
    "os.mkdir": ("mkdir", {0: 2}),
    "os.remove": ("write", {0: 1}),
    "os.rmdir": ("write", {0: 1}),
    "os.rename": ("write", {0: 2, 1: 3}),
    "os.link": ("write", {1: 3}),
    "os.symlink": ("write", {1: 2}),
    "os.truncate": ("write", {0: None}),
    "shutil.rmtree": ("write", {0: 1}),
}
# pyarrow opens files itself, also for pandas. For each function, its event and its path's place.
_ARROW = {
    "pandas.io.parquet.to_parquet": (_WRITE, 1),
    "pyarrow.parquet.read_table": (_READ, 0),
    "pyarrow.parquet.write_table": (_WRITE, 1),
    "pyarrow.parquet.write_to_dataset": (_WRITE, 1),
    "pyarrow.feather.read_table": (_READ, 0),
    "pyarrow.feather.write_feather": (_WRITE, 1),
    "pyarrow.csv.read_csv": (_READ, 0),
    "pyarrow.csv.write_csv": (_WRITE, 1),
}
_listeners: list[Listener] = []
_thread = threading.local()


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """An error that the listener raises stops the operation."""
    _install()
    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.remove(listener)


def announce(path: Any) -> None:
    """Report a read that raises no event of its own."""
    sys.audit(_READ, path)


@contextmanager
def including_arrow() -> Iterator[None]:
    with ExitStack() as stack:
        for function, (event, place) in _ARROW.items():
            part, name = function.rsplit(".", 1)
            module = importlib.import_module(part)
            stack.enter_context(replaced(module, name, _told(vars(module)[name], event, place)))
        yield


def _told(function: Callable[..., Any], event: str, place: int) -> Callable[..., Any]:
    @wraps(function)
    def told(*arguments: Any, **options: Any) -> Any:
        given = arguments[place] if len(arguments) > place else None
        for path in given if isinstance(given, list) else [given]:
            if isinstance(path, str | os.PathLike):
                sys.audit(event, path)
                for folder, _, names in os.walk(os.fsdecode(path)) if event == _READ else ():
                    for name in names:
                        announce(f"{folder}/{name}")
        return function(*arguments, **options)

    return told


@contextmanager
def replaced(owner: Any, name: str, value: Any) -> Iterator[None]:
    original = vars(owner)[name]
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, original)


@cache
def _install() -> None:
    """A hook can never be removed, so there is only one."""
    sys.addaudithook(_hook)


def _hook(event: str, arguments: tuple[Any, ...]) -> None:
    if not _listeners or (event != "open" and event not in _EVENTS):
        return
    if getattr(_thread, "busy", False):
        return
    _thread.busy = True
    try:
        for verb, name in _operations(event, arguments, sys._getframe(1).f_code.co_filename):
            if isinstance(name, str | bytes | os.PathLike) and "\0" not in os.fsdecode(name):
                # Not resolved: a link's own path is what may be repointed.
                path = os.path.abspath(os.fsdecode(name))  # noqa: PTH100
                for listener in _listeners[::-1]:
                    listener(verb, path)
    finally:
        _thread.busy = False


def _operations(event: str, arguments: tuple[Any, ...], caller: str) -> Iterator[tuple[str, Any]]:
    if event == "open":
        name, _, flags = arguments
        if not flags & (os.O_WRONLY | os.O_TRUNC | os.O_EXCL):
            yield "read", name
        if flags & (os.O_WRONLY | os.O_RDWR):
            yield "write", name
        return
    verb, places = _EVENTS[event]
    if verb == "list" and "importlib" in caller:
        return  # a search along sys.path
    for place, descriptor in places.items():
        if descriptor is None or arguments[descriptor] in (None, -1):
            yield verb, "." if arguments[place] is None else arguments[place]
