"""The machine's GPUs, and locks that give a point some of them to itself."""

import os
import platform
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from figflow.files.locks import lock


class Gpu(NamedTuple):
    id: str
    """As CUDA_VISIBLE_DEVICES names it."""
    uuid: str
    name: str
    driver: str | None


def gpus() -> list[Gpu]:
    """Those that CUDA_VISIBLE_DEVICES lists, or else all that nvidia-smi does."""
    query = ["nvidia-smi", "--query-gpu=index,uuid,name,driver_version", "--format=csv,noheader"]
    found = []
    with suppress(OSError, subprocess.SubprocessError):
        lines = subprocess.run(query, capture_output=True, text=True, timeout=60, check=True).stdout
        rows = [[cell.strip() for cell in line.split(",")] for line in lines.splitlines()]
        found = [Gpu(*row) for row in rows if len(row) == len(Gpu._fields)]
    if (listed := os.environ.get("CUDA_VISIBLE_DEVICES")) is None:
        return found
    visible = []
    for word in dict.fromkeys(word.strip() for word in listed.split(",")):
        known = [gpu for gpu in found if word == gpu.id or (word[4:] and gpu.uuid.startswith(word))]
        if known:
            visible.append(known[0]._replace(id=word))
        elif word.startswith("MIG-") or (not found and re.fullmatch(r"\d+|GPU-.+", word)):
            visible.append(Gpu(word, word, "unknown GPU", None))
        else:
            break  # as CUDA does at the first entry that it cannot use
    return visible


def cpu_name() -> str:
    with suppress(OSError):
        if found := re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text()):
            return found[1]
    return platform.processor() or platform.machine()


@contextmanager
def reserved(available: list[Gpu], count: int) -> Iterator[dict[int, Gpu]]:
    """Wait for `count` GPUs, and yield them by their locks. Other papers' trials take turns too."""
    # Not TMPDIR, which often differs from one user or job to the next.
    folder = Path(os.environ.get("FIGFLOW_LOCK_DIR", "/tmp"))
    folder.mkdir(parents=True, exist_ok=True)
    told = False
    while True:
        with ExitStack() as stack:  # all or none, so that two points never hold half each
            held: dict[int, Gpu] = {}
            for gpu in available:
                path = folder / f"figflow-gpu-{re.sub(r'[^A-Za-z0-9-]', '_', gpu.uuid)}.lock"
                if len(held) < count and (descriptor := lock(path, stack)) is not None:
                    held[descriptor] = gpu
            if len(held) == count:
                yield held
                return
        if not told:
            print("Waiting for a GPU that another trial is using.", file=sys.stderr, flush=True)
            told = True
        time.sleep(0.1 + os.getpid() % 97 / 1000)
