"""Pickles of plain data. Nothing in one is imported or called."""

import io
import pickle
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NoReturn

from figflow.errors import FigflowError

# Real snapshots grow about tenfold in memory.
MAX_GROWTH, HEADROOM_BYTES = 50, 2**30


class _Plain(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> NoReturn:
        raise pickle.UnpicklingError(f"it asks for {module}.{name}, which could run code")


@contextmanager
def _memory_capped(extra_bytes: int) -> Iterator[None]:
    """Five bytes of pickle can make the unpickler fill 64 GiB, and it has no limit of its own."""
    if sys.platform != "linux":
        yield
        return
    import resource

    before = resource.getrlimit(resource.RLIMIT_AS)
    now = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    cap = min([now + extra_bytes, *(limit for limit in before if limit >= 0)])
    resource.setrlimit(resource.RLIMIT_AS, (cap, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_AS, before)


def load_plain(data: bytes, path: Path) -> Any:
    try:
        with _memory_capped(HEADROOM_BYTES + MAX_GROWTH * len(data)):
            return _Plain(io.BytesIO(data)).load()
    except MemoryError:
        reason = "it asks for far more memory than its size explains"
    except Exception as error:  # a damaged pickle can raise nearly anything
        reason = str(error) or type(error).__name__
    raise FigflowError(
        f"{path}: this pickle cannot be read: {reason}. figflow reads only complete snapshots from "
        "torch.cuda.memory._dump_snapshot; save other data as CSV or Parquet."
    )
