"""Find out which files a user's script, tweak or reader really reads."""

import importlib.util
import json
import os
import sys
import tempfile
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from figflow.plan.digests import BUILD, of_file
from figflow.plan.jobs import listed
from figflow.scripts import auditing
from figflow.scripts.usercode import is_installed

_SYSTEM = ("/dev/fd", "/dev/stdin", "/proc", "/sys", "/etc", "/usr/lib", "/usr/share")


class Watch:
    """Paths inside the paper's folder are kept relative to it, so that the folder can move."""

    def __init__(self, outputs: Iterable[Path] = ()) -> None:
        self.read: dict[str, str | None] = {}
        """Each file's digest. None is for one that was looked for and is absent."""
        self.listed: dict[str, list[str]] = {}
        self._outputs = list(outputs)
        self._written: set[str] = set()

    def __enter__(self) -> None:
        self._here, self._pid = Path.cwd(), os.getpid()
        folders = [Path(folder) for folder in _SYSTEM]
        if matplotlib := sys.modules.get("matplotlib"):
            folders += map(Path, (matplotlib.get_cachedir(), matplotlib.get_configdir()))
        folders = [folder for folder in folders if not self._here.is_relative_to(folder)]
        folders += [self._here / name for name in (BUILD, ".snakemake", *map(str, self._outputs))]
        self._ignored = tuple(f"{folder}{os.sep}" for folder in folders)
        for output in self._outputs:  # or a listing of the paper's folder would change after it
            output.parent.mkdir(parents=True, exist_ok=True)
        with ExitStack() as stack:
            self._from_forks = stack.enter_context(tempfile.TemporaryFile("a+b", buffering=0))
            for name in ("stat", "lstat"):
                stack.enter_context(auditing.replaced(os, name, _telling(getattr(os, name))))
            stack.enter_context(auditing.listening(self._record))
            self._stack = stack.pop_all()

    def __exit__(self, *_: object) -> None:
        self._from_forks.seek(0)
        later = self._from_forks.read().splitlines()
        self._stack.close()
        for line in dict.fromkeys(later):
            self._record(*json.loads(line))
        # What the code itself wrote must not count as a change at the next build.
        for path in self._written:
            if self.read.pop(path, None):
                self.read[path] = of_file(self._here / path)
            folder, name = os.path.split(path)
            if (folder := folder or ".") in self.listed:
                own = {name} & set(listed(str(self._here / folder)))
                self.listed[folder] = sorted(set(self.listed[folder]) - {name} | own)
        for output in self._outputs:
            self.listed.pop(self._short(str(self._here / output.parent)), None)

    def _short(self, full: str) -> str:
        return os.path.relpath(full, self._here) if Path(full).is_relative_to(self._here) else full

    def _record(self, verb: str, full: str) -> None:
        if is_installed(full) or f"{full}{os.sep}".startswith(self._ignored):
            return
        if os.getpid() != self._pid:  # a worker of multiprocessing.Pool
            self._from_forks.write(json.dumps([verb, full]).encode() + b"\n")
            return
        if full.endswith(".pyc"):
            with suppress(ValueError):
                full = importlib.util.source_from_cache(full)
        path = self._short(full)
        if verb in ("write", "mkdir"):
            self._written.add(path)
        elif verb == "list":
            self.listed.setdefault(path, listed(full))
        elif path not in self.read and path not in self._written:
            if os.path.isfile(full):  # noqa: PTH113 (Path's raises on a name that is too long)
                self.read[path] = of_file(full)
            elif not os.path.exists(full):  # noqa: PTH110
                # It may turn up as a file or as a folder.
                self.read[path], self.listed[path] = None, []


def _telling(stat: Callable[..., Any]) -> Callable[..., Any]:
    """`exists` and `glob` raise no event, yet a result that arrives later must be noticed."""

    def telling(path: Any, **options: Any) -> Any:
        try:
            return stat(path, **options)
        except FileNotFoundError:
            if options.get("dir_fd") is None:
                auditing.announce(path)
            raise

    return telling
