"""Users' own Python: scripts, and functions that paper.yaml names as `file.py:function`."""

import importlib
import os
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import chdir, contextmanager, suppress
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from figflow.errors import FigflowError, suggest
from figflow.scripts import auditing
from figflow.scripts.places import OWN, is_installed

# Libraries such as pyarrow, polars and h5py open these without Python's knowledge.
_READ_NATIVELY = (".parquet", ".feather", ".arrow", ".h5", ".hdf5", ".nc", ".csv", ".tsv", ".jsonl")
_active: list[Path] = []


def active() -> Path | None:
    """The user's file that is running, if any is."""
    return _active[-1] if _active else None


@contextmanager
def running(
    path: Path, place: Callable[[], str] | None = None, folder: Path = Path()
) -> Iterator[None]:
    """Run a user's file: it can import its neighbours, and a failure shows only its own frames."""
    if not path.is_file():
        raise FigflowError(f"{path}: no such file")
    here, place = Path.cwd(), place or path.__str__
    near = list(dict.fromkeys([path.resolve().parent, folder.resolve(), here]))
    _active.append(path)
    try:
        with chdir(here), _fresh_imports(near), _sparing(here / "data"):
            yield
    except FigflowError:
        raise
    except SystemExit as stop:
        raise FigflowError(f"{place()} failed: it called sys.exit({stop.code!r})") from None
    except Exception as error:
        raise FigflowError(f"{place()} failed:\n{_traceback(error, here)}") from None
    finally:
        _active.pop()


def execute(path: Path, module: ModuleType) -> None:
    """Run a file as the body of a module. Call it inside `running`."""
    module.__file__ = str(path.absolute())
    code = compile(path.read_bytes(), module.__file__, "exec", dont_inherit=True)
    announce_named([code])
    exec(code, vars(module))


def announce_named(constants: Iterable[Any]) -> None:
    """Count the data files that code names as read."""
    for text in _strings(tuple(constants)):
        if text.endswith(_READ_NATIVELY) and text.isprintable() and _exists(text):
            auditing.announce(text)


def call(reference: str, *arguments: Any) -> Any:
    file, _, name = reference.rpartition(":")
    path = Path(file)
    with running(path):
        module = ModuleType(f"_figflow_user_{path.stem}")
        sys.modules[module.__name__] = module
        execute(path, module)
        if not callable(getattr(module, name, None)):
            names = [key for key, value in vars(module).items() if callable(value)]
            raise FigflowError(f"{path} has no function '{name}'. {suggest(name, names)}")
        return getattr(module, name)(*arguments)


def _exists(path: Path | str) -> bool:
    """Asks without `stat`, which would pass for the user's code looking for the file."""
    return os.access(path, os.F_OK)


def _strings(constant: Any) -> Iterator[str]:
    if isinstance(constant, str):
        yield constant
    elif isinstance(constant, CodeType | tuple):
        for each in constant.co_consts if isinstance(constant, CodeType) else constant:
            yield from _strings(each)


def _traceback(error: Exception, here: Path) -> str:
    report = traceback.TracebackException.from_exception(error)
    link: traceback.TracebackException | None = report
    while link:
        frames = [frame for frame in link.stack if not frame.filename.startswith(OWN)]
        first = next((n for n, f in enumerate(frames) if not is_installed(f.filename)), len(frames))
        link.stack[:] = frames[first:]
        link = link.__cause__ or link.__context__
    return "".join(report.format()).replace(f'File "{here}{os.sep}', 'File "').rstrip()


def _local_modules() -> dict[str, str]:
    files = {
        name: vars(module).get("__file__") or next(iter(vars(module).get("__path__") or ()), None)
        for name, module in list(sys.modules.items())
        if type(module) is ModuleType and name != "__main__"
    }
    return {
        name: file
        for name, file in files.items()
        if isinstance(file, str) and not file.endswith((".so", ".pyd")) and not is_installed(file)
    }


@contextmanager
def _fresh_imports(folders: list[Path]) -> Iterator[None]:
    """Read local modules anew each time, since a notebook's process outlives their edits."""
    near = tuple(f"{folder}{os.sep}" for folder in folders)
    loaded = _local_modules()
    hidden = {name: sys.modules.pop(name) for name, file in loaded.items() if file.startswith(near)}
    importlib.invalidate_caches()
    try:
        # Bytecode is validated by size and whole seconds, so a quick edit could run the old code.
        with (
            auditing.replaced(sys, "path", [*map(str, folders), *sys.path]),
            auditing.replaced(sys, "dont_write_bytecode", True),
        ):
            try:
                yield
            finally:
                for name in _local_modules().keys() - (loaded.keys() - hidden.keys()):
                    del sys.modules[name]
    finally:
        sys.modules.update(hidden)


@contextmanager
def _sparing(data: Path) -> Iterator[None]:
    """Refuse changes to measurements, and clear away folders that were made and left empty."""
    made: list[Path] = []
    real = data.resolve() if _exists(data) else data

    def check(verb: str, name: str) -> None:
        if verb == "mkdir" and not os.path.lexists(name):
            made.append(Path(name))
        elif verb == "write" and (
            Path(name).is_relative_to(data) or Path(os.path.realpath(name)).is_relative_to(real)
        ):
            raise FigflowError(
                f"{active()} tried to change {os.path.relpath(name, data.parent)}, but data/ holds "
                "measurements, and a build never writes there. Have it write to another folder."
            )

    try:
        with auditing.including_arrow(), auditing.including_stat(), auditing.listening(check):
            yield
    finally:
        for folder in reversed(made):
            with suppress(OSError):
                folder.rmdir()
