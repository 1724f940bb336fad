"""One job as its own process sees it: a stamp in, a receipt out."""

import errno
import importlib
import json
import os
import re
import shutil
import time
import traceback
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from figflow.errors import FigflowError, Mistake, say
from figflow.files import atomic
from figflow.plan.digests import PAPER, of_file, of_input, signature
from figflow.plan.jobs import RECEIPT, UNFINISHED
from figflow.scripts.watch import Watch

Record = TypeVar("Record")


class Task:
    def __init__(self, stamp_path: Path | str, *, own_process: bool = False) -> None:
        self.own_process = own_process
        self._stamp = stamp = json.loads(Path(stamp_path).read_bytes())
        self.stage: str = stamp["stage"]
        self.name: str = stamp["name"]
        self.entry = ["tables" if self.stage == "table" else "figures", self.name]
        """The job's place in paper.yaml."""
        self.written: dict[str, Any] = stamp["basis"]["settings"]
        self.code: dict[str, str] = stamp["basis"]["code"]
        self.folder = Path(stamp["folder"])
        self.needs = [Path(folder) for folder in stamp["basis"]["needs"]]
        self.sliced = next((each for each in self.needs if each.parent.name == "slice"), None)
        self.identity = [stamp["key"], stamp["lookups"]]
        self.outputs = [Path(path) for path in stamp["basis"]["outputs"]]
        self.watch = Watch(self.outputs)
        """Run users' code inside `with task.watch:`, and what it reads becomes a dependency."""
        self.asked: dict[str, Any] = {}

    @property
    def left_traces(self) -> bool:
        """Whether a later job in this process could come out differently for it."""
        return bool(self.watch.read or self.written.get("fonts"))

    def settings(self, record: type[Record]) -> Record:
        return msgspec.convert(self.written, record)

    def digests(self, files: list[str]) -> list[str]:
        return [self._stamp["basis"]["files"][path] for path in files]

    def moved(self, files: Iterable[str]) -> list[str]:
        """Those that have changed since the job was planned."""
        touched = [path for path in files if signature(path) != self._stamp["signatures"][path]]
        return [path for path in touched if [of_input(path)] != self.digests([path])]

    def lookup(self, name: str) -> Any:
        self.asked[name] = self._stamp["lookups"].get(name)
        return self.asked[name]

    def near_misses(self) -> list[tuple[str, str]]:
        """Each name that was looked up in vain, with an unused entry that is spelt nearly so."""
        unused = {name.lower(): name for name in self._stamp["lookups"] if name not in self.asked}
        return [
            (name, unused[near])
            for name, entry in self.asked.items()
            if entry is None and "=" not in name
            for near in unused
            if sorted(filter(str.isalnum, near)) == sorted(filter(str.isalnum, name.lower()))
            and re.findall(r"\d+", near) == re.findall(r"\d+", name)
        ]

    def run(self) -> None:
        stamp, started = self._stamp, time.perf_counter()
        if self.stage == "gather":  # it keeps the runs that have not changed
            (self.folder / RECEIPT).unlink(missing_ok=True)
        else:
            shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir(parents=True, exist_ok=True)
        unfinished = self.folder / UNFINISHED
        unfinished.touch()
        if stamp["basis"]["problem"]:
            raise FigflowError(stamp["basis"]["problem"])
        receipts = [atomic.read_cached(folder / RECEIPT) or {} for folder in self.needs]
        try:
            importlib.import_module(f"figflow.stages.{self.stage}").run(self)
        except Mistake as mistake:
            from figflow.spec import document

            written = document.read(Path(PAPER))
            raise FigflowError(written.blame(tuple(self.entry), mistake)) from None
        for path in (moved := self.moved(stamp["signatures"])):
            say(f"note: {path} changed during the build, and the next build will read it again")
        unfinished.unlink(missing_ok=True)
        made = [path for path in self.folder.rglob("*") if path.is_file()]
        receipt = {
            "key": None if moved else stamp["key"],
            "basis": stamp["basis"],
            "token": os.urandom(8).hex(),
            "tokens": [receipt.get("token") for receipt in receipts],
            "lookups": self.asked,
            **self.watch.seen,
            "outputs": {str(path): of_file(path) for path in self.outputs},
            "sizes": {str(path.relative_to(self.folder)): path.stat().st_size for path in made},
            "seconds": round(time.perf_counter() - started, 3),
        }
        atomic.write_json(self.folder / RECEIPT, receipt)


def complaint(error: Exception, task: Task | None = None) -> str:
    """What to tell the user. Call it while the error is being handled."""
    # Errors about files name the file. Those of later stages must also name the figure.
    subject = f"figures.{task.name}: " if task and task.stage in ("slice", "draw", "slide") else ""
    if isinstance(error, FigflowError):
        return f"error: {'' if str(error).startswith(f'{PAPER}:') else subject}{error}"
    if isinstance(error, OSError):
        full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        remedy = "the disk is full. Make room, and run the same command again."
        return f"error: {subject}{remedy if full else error}"
    return f"{traceback.format_exc()}error: {subject}this is a fault in figflow, not in your input"
