"""Find out which files a user's script, tweak or reader really reads."""

import importlib.util
import json
import os
import stat
import sys
import sysconfig
import tempfile
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from figflow.files import notebooks
from figflow.plan.digests import BUILD, of_input
from figflow.plan.reads import CACHES, listed, probed
from figflow.scripts import auditing, usercode
from figflow.scripts.places import SYSTEM, is_installed

_LIBRARIES = Path(sysconfig.get_path("purelib"))
_ASKED = {"kind": 2, "size": 3, "time": 4}  # how many of a probe's facts each depends on
_PACKED_BYTES = 10**8  # a larger file that is only measured is not worth a digest


class Watch:
    """Paths inside the paper's folder are kept relative to it, so that the folder can move."""

    def __init__(self, outputs: Iterable[Path] = ()) -> None:
        self.read: dict[str, str | None] = {}
        """Each file's digest. None is for one that was looked for and is absent."""
        self.listed: dict[str, list[str]] = {}
        self.probed: dict[str, dict[str, Any]] = {}
        self.seen: dict[str, Any]
        self.seen = {"read": self.read, "listed": self.listed, "probed": self.probed}
        self._outputs = list(outputs)
        self._written: set[str] = set()

    def add(self, seen: dict[str, Any]) -> None:
        """What another process found. Of two findings, the earlier one counts."""
        for part, found in seen.items():
            self.seen[part].update(found | self.seen[part])

    def __enter__(self) -> None:
        self._here, self._pid = Path.cwd(), os.getpid()
        folders = [Path(folder) for folder in SYSTEM]
        if matplotlib := sys.modules.get("matplotlib"):
            folders += map(Path, (matplotlib.get_cachedir(), matplotlib.get_configdir()))
        folders = [folder for folder in folders if not self._here.is_relative_to(folder)]
        folders += [self._here / BUILD / name for name in CACHES]
        folders += [self._here / name for name in (Path(".snakemake"), *self._outputs)]
        self._ignored = tuple(f"{folder}{os.sep}" for folder in folders)
        for output in self._outputs:  # or a listing of the paper's folder would change after it
            output.parent.mkdir(parents=True, exist_ok=True)
        with ExitStack() as stack:
            self._from_forks = stack.enter_context(tempfile.TemporaryFile("a+b", buffering=0))
            stack.enter_context(auditing.listening(self._record))
            self._stack = stack.pop_all()

    def __exit__(self, *_: object) -> None:
        self._from_forks.seek(0)
        later = self._from_forks.read().splitlines()
        self._stack.close()
        if os.getpid() != self._pid:
            return
        for line in dict.fromkeys(later):
            self._record(*json.loads(line))
        # What the code itself wrote must not count as a change at the next build.
        for path in self._written:
            self.probed.pop(path, None)
            if self.read.pop(path, None):
                self.read[path] = of_input(str(self._here / path))
            folder, name = os.path.split(path)
            if (folder := folder or ".") in self.listed:
                own = {name} & set(listed(str(self._here / folder)))
                self.listed[folder] = sorted(set(self.listed[folder]) - {name} | own)
        for output in self._outputs:
            self.listed.pop(self._short(str(self._here / output.parent)), None)

    def _short(self, full: str) -> str:
        return os.path.relpath(full, self._here) if Path(full).is_relative_to(self._here) else full

    def _record(self, verb: str, full: str) -> None:
        if verb == "glob" or is_installed(full) or f"{full}{os.sep}".startswith(self._ignored):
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
        elif verb in _ASKED:
            self._probe(verb, full, path)
        elif self.read.get(path) is None and path not in self._written:
            if os.path.isfile(full):  # noqa: PTH113 (Path's raises on a name that is too long)
                self.read[path] = of_input(full)
                is_run = full == os.path.normpath(self._here / (usercode.active() or ""))
                if path.endswith(notebooks.SUFFIX) and not is_run:
                    self._probe("time", full, path)  # its digest leaves out its outputs
            elif not os.path.exists(full):  # noqa: PTH110
                # It may turn up as a file or as a folder.
                self.read[path], self.listed[path] = None, []

    def _probe(self, verb: str, full: str, path: str) -> None:
        # matplotlib resolves a font's path only once, so a warm process would not ask.
        if any(each.is_relative_to(full) for each in (self._here, _LIBRARIES)) or path == BUILD:
            return
        facts = probed(full)
        plain = facts.get("kind") == stat.S_IFREG  # a folder's size and time change as we build
        if not (plain or facts.get("link") or path != full):
            return  # a step on the way to something else, outside the paper
        asked = dict(list(facts.items())[: _ASKED[verb if plain else "kind"]])
        self.probed[path] = asked | self.probed.get(path, {})
        if plain and verb == "size" and facts["size"] < _PACKED_BYTES:
            self._record("read", full)  # so that the artifact holds it
