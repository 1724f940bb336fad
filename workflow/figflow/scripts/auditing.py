"""Python's audit events, which show each file that Python code opens, lists or changes."""

import importlib
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, wraps
from types import FrameType
from typing import Any

from figflow.scripts.places import is_installed

# Called with a verb and an absolute path. The verbs are read, list, write and mkdir; glob, of a
# pattern; and kind, size and time, for how much a `stat` was to find out.
Listener = Callable[[str, str], None]

_READ, _WRITE = "figflow.read", "figflow.write"
# For each event, its verb, and the places of its paths with those of their folder descriptors.
_EVENTS: dict[str, tuple[str, dict[int, int | None]]] = {
    _READ: ("read", {0: None}),
    _WRITE: ("write", {0: None}),
    **{f"figflow.{verb}": (verb, {0: None}) for verb in ("kind", "size", "time")},
    "glob.glob": ("glob", {0: None}),
    "pathlib.Path.glob": ("glob", {}),
    "pathlib.Path.rglob": ("glob", {}),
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


@contextmanager
def unheard() -> Iterator[None]:
    """For figflow's own work in the midst of a script's."""
    with replaced(sys.modules[__name__], "_listeners", []):
        yield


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


@contextmanager
def including_stat() -> Iterator[None]:
    """`exists`, `resolve` and `getsize` raise no event, yet a change in their answers matters."""
    with ExitStack() as stack:
        for name in ("stat", "lstat", "readlink"):
            stack.enter_context(replaced(os, name, _telling(getattr(os, name))))
        yield


def _telling(stat: Callable[..., Any]) -> Callable[..., Any]:
    def telling(path: Any, **options: Any) -> Any:
        if options.get("dir_fd") is not None or getattr(_thread, "busy", False):
            return stat(path, **options)
        try:
            found = stat(path, **options)
        except FileNotFoundError:
            announce(path)
            raise
        sys.audit(f"figflow.{_wanted(sys._getframe(1))}", path)
        return found

    return telling


def _wanted(caller: FrameType) -> str:
    """Which part of a `stat` its caller may use. A library's own checks count for the least."""
    while caller.f_back and caller.f_code.co_name in ("stat", "lstat"):  # those of Path
        caller = caller.f_back
    code, module = caller.f_code, caller.f_globals.get("__name__")
    if module != "genericpath" and is_installed(code.co_filename):  # that has `getsize`
        return "kind"
    if any(name.startswith(("st_mtime", "st_ctime")) for name in code.co_names):
        return "time"
    return "size" if "st_size" in code.co_names or module != "genericpath" else "kind"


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
        for verb, name in _operations(event, arguments, sys._getframe(1)):
            if isinstance(name, str | bytes | os.PathLike) and "\0" not in os.fsdecode(name):
                # Not resolved: a link's own path is what may be repointed.
                path = os.path.abspath(os.fsdecode(name))  # noqa: PTH100
                for listener in _listeners[::-1]:
                    listener(verb, path)
    finally:
        _thread.busy = False


def _operations(
    event: str, arguments: tuple[Any, ...], caller: FrameType
) -> Iterator[tuple[str, Any]]:
    if event == "open":
        name, _, flags = arguments
        if not flags & (os.O_WRONLY | os.O_TRUNC | os.O_EXCL):
            yield "read", name
        if flags & (os.O_WRONLY | os.O_RDWR):
            yield "write", name
        return
    verb, places = _EVENTS[event]
    if verb == "list" and "importlib" in caller.f_code.co_filename:
        return  # a search along sys.path
    if event.startswith("pathlib"):
        yield verb, f"{arguments[0]}/{'**/' * event.endswith('rglob')}{arguments[1]}"
    if event == "os.scandir" and not is_installed(caller.f_code.co_filename):
        with suppress(OSError, TypeError):  # an entry's `stat` cannot be heard
            folder = os.fsdecode(arguments[0] or ".")
            yield from (("time", f"{folder}/{name}") for name in os.listdir(folder))  # noqa: PTH208
    for place, descriptor in places.items():
        if descriptor is None or arguments[descriptor] in (None, -1):
            yield verb, "." if arguments[place] is None else arguments[place]
