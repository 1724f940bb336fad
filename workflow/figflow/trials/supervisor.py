"""Runs one process so that nothing it started outlives it, its timeout or the runner.

The supervisor is a process of its own, in its own session. It sees its standard input close when
the runner dies, even by SIGKILL, and it holds the runner's locks until the last child is gone.
"""

import ctypes
import json
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

_PR_SET_CHILD_SUBREAPER = 36
# A person or a scheduler sent these, so the point was cut short: it did not fail.
_INTERRUPTS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class Ending(NamedTuple):
    code: int | None
    """The exit code, negative for a signal. None after a timeout."""
    duration_s: float


def run(
    command: list[str], env: dict[str, str], log: Path, timeout_s: float, locks: Sequence[int] = ()
) -> Ending:
    """Append the command's output to `log`. Raises KeyboardInterrupt if it is interrupted."""
    with (
        log.open("ab") as output,
        subprocess.Popen(
            [sys.executable, "-P", __file__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=output,
            pass_fds=locks,
            start_new_session=True,
        ) as supervisor,
    ):
        assert supervisor.stdin
        assert supervisor.stdout
        supervisor.stdin.write(json.dumps([command, env, timeout_s]).encode() + b"\n")
        supervisor.stdin.flush()
        answer = supervisor.stdout.read()
    ending = Ending(*json.loads(answer)) if answer else None
    if ending is None or ending.code in [-number for number in _INTERRUPTS]:
        raise KeyboardInterrupt
    return ending


def _supervise() -> None:
    command, env, timeout_s = json.loads(sys.stdin.readline())
    if sys.platform == "linux":  # orphans then become this process's children, and can be found
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    over, endings = threading.Event(), []
    for number in _INTERRUPTS:
        signal.signal(number, lambda *_: over.set())
    start = time.perf_counter()
    child = subprocess.Popen(
        command, env=env, stdin=subprocess.DEVNULL, stdout=sys.stderr, start_new_session=True
    )

    def wait() -> None:
        endings.append(Ending(child.wait(), time.perf_counter() - start))
        over.set()

    def listen() -> None:
        os.read(0, 1)
        over.set()

    for watch in (wait, listen):
        threading.Thread(target=watch, daemon=True).start()
    timed_out = not over.wait(min(timeout_s, threading.TIMEOUT_MAX))
    answer = [Ending(None, time.perf_counter() - start)] if timed_out else endings[:]
    _end_all(child.pid)
    with suppress(BrokenPipeError):
        os.write(1, json.dumps(answer[0]).encode() if answer else b"")


def _end_all(group: int) -> None:
    import psutil  # type: ignore[import-untyped, unused-ignore]

    def alive() -> list[Any]:
        found = []
        for process in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):
                found += [process] * (process.status() != psutil.STATUS_ZOMBIE)
        return found

    left, deadline = alive(), time.monotonic() + 30
    with suppress(OSError):
        os.killpg(group, signal.SIGKILL)
    while left and time.monotonic() < deadline:
        for process in left:
            with suppress(psutil.Error):
                process.kill()
        time.sleep(0.01)
        left = alive()


if __name__ == "__main__":
    _supervise()
