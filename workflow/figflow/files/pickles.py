"""Pickles of plain data. Nothing in one is imported or called."""

import io
import pickle
import sys
from collections.abc import Container, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

from figflow.errors import FigflowError

# Real snapshots grow about tenfold in memory.
MAX_GROWTH, HEADROOM_BYTES = 50, 2**30


class StandIn:
    """What the pickle would have made of a class or a function. It only keeps what it is given."""

    name = ""  # the package and the last word, which outlast a library's moves: `numpy.scalar`
    args: tuple[Any, ...]
    state: Any
    items: list[Any]

    def __new__(cls, *args: Any) -> Self:
        made = super().__new__(cls)
        made.args, made.state, made.items = args, None, []
        return made

    def __setstate__(self, state: Any) -> None:
        self.state = state

    def __setitem__(self, key: Any, value: Any) -> None:
        self.items.append((key, value))

    def extend(self, items: Iterable[Any]) -> None:
        self.items.extend(items)


class _Inert(pickle.Unpickler):
    known: Container[str] = ()

    def find_class(self, module: str, name: str) -> type[StandIn]:
        package = module.partition(".")[0].replace("__builtin__", "builtins")
        if f"{package}.{name}" not in self.known:
            raise pickle.UnpicklingError(f"it asks for {module}.{name}, which could run code")
        return type(name, (StandIn,), {"name": f"{package}.{name}"})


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


@contextmanager
def refusing(path: Path) -> Iterator[None]:
    try:
        yield
        return
    except MemoryError:
        reason = "it asks for far more memory than its size explains"
    except Exception as error:  # a damaged pickle can raise nearly anything
        reason = str(error) or type(error).__name__
    raise FigflowError(
        f"{path}: this pickle cannot be read: {reason:.300}. figflow reads complete pickles of "
        "plain data, NumPy arrays, pandas' tables and PyTorch's memory snapshots; save other data "
        "as JSON, CSV or Parquet; or, if you trust the file, load it in a `reader` of your own."
    )


def load_all(data: bytes, path: Path, known: Container[str]) -> list[Any]:
    """Each value that was dumped to the file, with a `StandIn` for any of the `known` names."""
    stream, found = io.BytesIO(data), []
    with refusing(path), _memory_capped(HEADROOM_BYTES + MAX_GROWTH * len(data)):
        while stream.tell() < len(data):
            unpickler = _Inert(stream, encoding="latin1")  # Python 2 kept an array's bytes as text
            unpickler.known = known
            found.append(unpickler.load())
    return found


def load_plain(data: bytes, path: Path) -> Any:
    with refusing(path), _memory_capped(HEADROOM_BYTES + MAX_GROWTH * len(data)):
        return _Inert(io.BytesIO(data)).load()
