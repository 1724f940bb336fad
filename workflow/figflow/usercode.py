"""Functions that paper.yaml names as `file.py:function`."""

from __future__ import annotations

import importlib.util
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from figflow.errors import FigflowError, suggest


@contextmanager
def running(path: Path) -> Iterator[None]:
    """Run a user's file: it can import its neighbours, and a failure shows only its own frames."""
    if not path.is_file():
        raise FigflowError(f"{path}: no such file")
    folders = [str(path.resolve().parent), str(Path.cwd())]
    sys.path[:0] = folders
    # Bytecode is validated by size and whole seconds, so a quick edit could run the old code.
    writing, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        yield
    except FigflowError:
        raise
    except Exception as error:
        frames = error.__traceback__
        while frames and Path(frames.tb_frame.f_code.co_filename).resolve() != path.resolve():
            frames = frames.tb_next
        shown = "".join(traceback.format_exception(type(error), error, frames))
        raise FigflowError(f"{path} failed:\n{shown.rstrip()}") from None
    finally:
        sys.dont_write_bytecode = writing
        for folder in folders:
            sys.path.remove(folder)


def call(reference: str, *arguments: Any) -> Any:
    file, _, name = reference.rpartition(":")
    path = Path(file)
    with running(path):
        spec = importlib.util.spec_from_file_location(f"_figflow_user_{path.stem}", path)
        assert spec is not None
        module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
        if not callable(getattr(module, name, None)):
            names = [key for key, value in vars(module).items() if callable(value)]
            raise FigflowError(f"{path} has no function '{name}'. {suggest(name, names)}")
        return getattr(module, name)(*arguments)
