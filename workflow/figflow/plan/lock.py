"""Builds in one folder take turns, or each would replace the other's files under it."""

from __future__ import annotations

import fcntl
import os
import sys
from contextlib import suppress
from pathlib import Path

from figflow.plan.digests import BUILD

_HOLDER = "FIGFLOW_BUILDING"  # a rule that calls snakemake must not wait for its own caller


class Lock:
    """The kernel frees it when the process ends, so a killed build leaves nothing to remove."""

    def __init__(self) -> None:
        self._descriptor: int | None = None
        self.released = False

    def take(self) -> None:
        path = Path(BUILD, ".lock").absolute()
        if os.environ.get(_HOLDER) == str(path):
            return
        with suppress(OSError):  # some cluster file systems have no locks
            path.parent.mkdir(exist_ok=True)
            self._descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o666)
            try:
                fcntl.flock(self._descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                print("waiting for another build in this folder", file=sys.stderr, flush=True)
                fcntl.flock(self._descriptor, fcntl.LOCK_EX)
            os.environ[_HOLDER] = str(path)

    def release(self) -> None:
        self.released = True
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None
            os.environ.pop(_HOLDER, None)
