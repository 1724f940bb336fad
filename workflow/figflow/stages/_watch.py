"""Find out which files a user's script, tweak or reader really reads."""

from __future__ import annotations

import importlib.util
import os
import site
import sys
from pathlib import Path
from typing import Any

from figflow.plan.digests import BUILD, of_file
from figflow.plan.jobs import listed

_PACKAGES = ("figflow", "figstyle")


class Watch:
    """Python's audit events show every `open` and folder listing, imports included."""

    def __init__(self) -> None:
        self.read: dict[str, str | None] = {}
        self.listed: dict[str, list[str]] = {}
        self._written: set[str] = set()
        self._active = False
        self._ignored: tuple[str, ...] = ()

    def __enter__(self) -> None:
        if not self._ignored:
            own = [importlib.util.find_spec(name) for name in _PACKAGES]
            folders = [Path(spec.origin).parent for spec in own if spec and spec.origin]
            folders += map(Path, (sys.prefix, sys.base_prefix, site.getusersitepackages()))
            folders += [Path.home() / name for name in (".cache", ".config", ".matplotlib")]
            folders += map(Path, ("/dev", "/proc", "/sys", "/etc", "/usr"))
            here = Path.cwd()
            folders = [folder for folder in folders if not here.is_relative_to(folder)]
            self._ignored = tuple(f"{folder}{os.sep}" for folder in (*folders, here / BUILD))
            sys.addaudithook(self._audit)
        self._active = True

    def __exit__(self, *_: object) -> None:
        self._active = False
        for path in self._written:
            self.read.pop(path, None)
        # Taken last, so that files which the script itself leaves do not count as a change.
        self.listed = {path: listed(path) for path in self.listed}

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if not self._active or event not in ("open", "os.scandir", "os.listdir"):
            return
        self._active = False
        try:
            self._record(event, arguments)
        finally:
            self._active = True

    def _record(self, event: str, arguments: tuple[Any, ...]) -> None:
        if isinstance(arguments[0], int):
            return
        name = os.fsdecode(arguments[0] or ".")
        if name.endswith(".pyc") and "__pycache__" in name:
            name = importlib.util.source_from_cache(name) if name.count(".") > 1 else name
        full = os.path.abspath(name)  # noqa: PTH100 (a link's own path is what may be repointed)
        if f"{full}{os.sep}".startswith(self._ignored):
            return
        inside = Path(full).is_relative_to(Path.cwd()) or not Path(name).is_absolute()
        path = os.path.relpath(full) if inside else full
        if event != "open":
            if not sys._getframe(2).f_code.co_filename.startswith("<frozen importlib"):
                self.listed[path] = []
        elif arguments[2] & (os.O_WRONLY | os.O_RDWR):
            self._written.add(path)
        elif path not in self.read and (Path(path).is_file() or not Path(path).exists()):
            self.read[path] = of_file(path)
