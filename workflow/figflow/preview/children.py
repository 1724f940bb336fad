"""Work in a fork of the warm process, where a hang or a crash harms nothing else."""

import faulthandler
import gc
import importlib
import multiprocessing
import multiprocessing.forkserver
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from typing import Any

import psutil

from figflow.stages import warm

_CONTEXT = multiprocessing.get_context("forkserver")
_SAFE_PATH = "PYTHONSAFEPATH"  # a user's own numbers.py must not stand in for Python's


@contextmanager
def warmed() -> Iterator[None]:
    """Within the block, children can start. No process outlives it."""
    os.environ.update(warm.ONE_THREAD | {_SAFE_PATH: "1"})
    _CONTEXT.set_forkserver_preload(["figflow.preview.priming"])
    usual = signal.signal(signal.SIGINT, signal.SIG_IGN)  # which the warm process inherits
    multiprocessing.forkserver.ensure_running()
    helpers = psutil.Process().children()  # not the browser, which starts later
    try:
        signal.signal(signal.SIGINT, usual)
        yield
    finally:
        for helper in helpers:
            with suppress(psutil.Error):
                for each in (*helper.children(recursive=True), helper):
                    with suppress(psutil.Error):
                        each.kill()
        psutil.wait_procs(helpers, timeout=5)


class Child:
    """Calls `function(send, *arguments)`, named in full so that only the child imports it."""

    def __init__(self, function: str, *arguments: Any) -> None:
        (self._messages, sending), (self._output, writing) = (_CONTEXT.Pipe(False) for _ in "12")
        given = function, arguments, dict(os.environ), sending, writing
        self._process = _CONTEXT.Process(target=_main, args=given)
        with sending, writing:
            self._process.start()
        self.pid: int = self._process.pid or 0
        self.started_s = time.monotonic()
        self.status: int | None = None
        """Its exit status, once `receive` has given all that it sent."""

    def handles(self) -> list[Any]:
        """For `multiprocessing.connection.wait`."""
        return [
            self._process.sentinel,
            *(c for c in (self._messages, self._output) if not c.closed),
        ]

    def receive(self) -> tuple[list[Any], bytes]:
        """What it has sent, and what it has printed, since the last call."""
        status, sent, printed = self._process.exitcode, [], b""
        try:
            while not self._messages.closed and self._messages.poll():
                sent.append(self._messages.recv())
        except (EOFError, OSError):
            self._messages.close()
        if not self._output.closed and self._output.poll():
            printed = os.read(self._output.fileno(), 2**20)  # more than a pipe holds
            if not printed:
                self._output.close()
        self.status = status
        return sent, printed

    def end(self) -> None:
        """With whatever it has started."""
        self._process.kill()
        with suppress(OSError):
            os.killpg(self.pid, signal.SIGKILL)
        self._process.join()
        for each in (self._process, self._messages, self._output):
            each.close()


def _main(
    function: str, arguments: Any, env: dict[str, str], sending: Connection, writing: Connection
) -> None:
    os.setsid()
    threading.Thread(target=_end_with_parent, daemon=True).start()
    for stream in (sys.stdout, sys.stderr):
        os.dup2(writing.fileno(), stream.fileno())
        stream.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    # From here on, as any other job's process.
    os.environ.update(env)
    del os.environ[_SAFE_PATH]
    multiprocessing.set_start_method(None, force=True)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    faulthandler.enable(all_threads=False)
    gc.set_threshold(200_000)
    module, _, name = function.rpartition(".")
    status = getattr(importlib.import_module(module), name)(sending.send, *arguments)
    sys.stdout.flush()
    os._exit(status or 0)  # a thread that a script left must not hold it up


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os.killpg(0, signal.SIGKILL)
