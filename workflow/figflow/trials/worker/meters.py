"""Memory and time on one device: the CUDA allocator's counters, or live tensors on the CPU."""

from __future__ import annotations

import gc
import threading
import time
import weakref
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, NamedTuple

import torch
from torch.utils._python_dispatch import TorchDispatchMode

MAX_EVENTS = 10**7


class Change(NamedTuple):
    time_ns: int  # Unix time
    change_bytes: int
    address: int
    lane: int


def tensors_in(value: Any) -> Iterator[torch.Tensor]:
    if isinstance(value, torch.Tensor):
        yield value
    elif isinstance(value, (list, tuple, dict)):
        for item in value.values() if isinstance(value, dict) else value:
            yield from tensors_in(item)
    elif hasattr(value, "__dataclass_fields__"):
        yield from tensors_in(getattr(value, "__dict__", None))


def storage_of(tensor: torch.Tensor) -> Any:
    """The memory behind a tensor, or behind this rank's shard of it. None if it is sparse."""
    tensor = getattr(tensor, "_local_tensor", tensor)
    return tensor.untyped_storage() if tensor.layout == torch.strided else None


def is_sharded(types: Any) -> bool:
    """A dispatch mode should let such tensors go first, and then sees their plain operations."""
    return any(kind.__name__ in ("DTensor", "AsyncCollectiveTensor") for kind in types)


class GpuMeter:
    allocator = "GPU_0_caching"

    def __init__(self, rank: int = 0) -> None:
        self.device = torch.device("cuda", rank % torch.cuda.device_count())
        torch.cuda.set_device(self.device)
        self.total_bytes = self.limit = torch.cuda.mem_get_info(self.device)[1]

    def watching(self) -> AbstractContextManager[Any]:
        return nullcontext()

    @contextmanager
    def lane(self) -> Iterator[int]:
        """Give this thread's work a stream of its own, and yield what its changes will carry."""
        stream = torch.cuda.Stream(self.device)
        with torch.cuda.stream(stream):
            yield stream.cuda_stream

    def cap(self, limit: int | None) -> None:
        self.limit = min(limit or self.total_bytes, self.total_bytes)
        torch.cuda.set_per_process_memory_fraction(self.limit / self.total_bytes, self.device)

    def release(self) -> None:
        """Give back all that no tensor holds, so that what follows starts as a process would."""
        gc.collect()
        torch._C._cuda_clearCublasWorkspaces()
        torch.cuda.empty_cache()

    def reset_peak(self) -> None:
        torch.cuda.reset_peak_memory_stats(self.device)

    def counters(self) -> dict[str, int]:
        stats = torch.cuda.memory_stats_as_nested_dict(self.device)
        counters = {"allocations": stats["allocation"]["all"]["allocated"]}
        for name in ("requested", "allocated", "reserved"):
            counters[f"{name}_bytes"] = stats[f"{name}_bytes"]["all"]["current"]
            counters[f"peak_{name}_bytes"] = stats[f"{name}_bytes"]["all"]["peak"]
        return counters

    def wait(self) -> None:
        torch.cuda.current_stream(self.device).synchronize()

    def drain(self) -> None:
        """Wait for all the device's streams. A lane must `wait`, for its own alone."""
        torch.cuda.synchronize(self.device)

    def mark(self) -> Any:
        event = torch.cuda.Event(enable_timing=True)
        event.record()
        return event

    def elapsed_ms(self, start: Any, end: Any) -> float:
        return float(start.elapsed_time(end))

    def record(self) -> None:
        torch.cuda.memory._record_memory_history("all", context=None, max_entries=MAX_EVENTS)

    def snapshot(self) -> dict[str, Any]:
        """Stop recording, and return what `torch.cuda.memory._dump_snapshot` would write."""
        snapshot: dict[str, Any] = torch.cuda.memory._snapshot()
        torch.cuda.memory._record_memory_history(None)
        return snapshot

    def changes(self) -> list[Change]:
        trace = self.snapshot()["device_traces"][self.device.index]
        if len(trace) >= MAX_EVENTS:
            raise RuntimeError(f"more than {MAX_EVENTS:,} allocator events; record a shorter run")
        signs = {"alloc": 1, "free_completed": -1}
        return [
            Change(e["time_us"] * 1000, signs[e["action"]] * e["size"], e["addr"], e["stream"])
            for e in trace
            if e["action"] in signs
        ]


class CpuMeter:
    """Counts each tensor storage from the operation that makes it until it is freed.

    PyTorch keeps no counters for the CPU. Scratch memory inside an operation is not seen.
    """

    allocator = "CPU_tensors"
    device = torch.device("cpu")

    def __init__(self) -> None:
        self.limit: int | None = None
        self._lock = threading.RLock()  # a collection can free a storage at any moment
        self._live: dict[int, tuple[Any, int, int]] = {}  # by id: weak reference, bytes, address
        self._in_use = self._peak = self._allocations = 0
        self._changes: list[Change] | None = None

    def watching(self) -> AbstractContextManager[Any]:
        """Each thread that makes tensors has to enter this."""
        return _Watch(self)

    @contextmanager
    def lane(self) -> Iterator[int]:
        with self.watching():
            yield threading.get_ident()

    def count(self, value: Any) -> None:
        """Start counting the tensors in `value`, or notice that their size has changed."""
        for tensor in tensors_in(value):
            storage = storage_of(tensor)
            # A fake tensor, as sharding uses to work out shapes, only says that it is on the CPU.
            if storage is not None and storage.device.type == "cpu":
                self._count(storage)

    def recount(self) -> None:
        """Notice storages that were resized directly, as sharded training frees its weights."""
        for reference, _, _ in list(self._live.values()):
            if (storage := reference()) is not None:
                self._count(storage)

    def _count(self, storage: Any) -> None:
        key, size = id(storage), storage.nbytes()
        with self._lock:
            if key in self._live and self._live[key][1] == size:
                return
            self._forget(key)
            if self.limit and self._in_use + size > self.limit:
                raise torch.OutOfMemoryError(
                    f"out of memory: {size} more bytes with {self._in_use} in use would pass "
                    f"the cap of {self.limit}"
                )
            reference = weakref.ref(storage, lambda _: self._forget(key))
            self._live[key] = (reference, size, storage.data_ptr())
            self._change(size, storage.data_ptr())

    def _forget(self, key: int) -> None:
        with self._lock:
            if entry := self._live.pop(key, None):
                self._change(-entry[1], entry[2])

    def _change(self, size: int, address: int) -> None:
        self._in_use += size
        self._peak = max(self._peak, self._in_use)
        self._allocations += size > 0
        if size and self._changes is not None:
            self._changes.append(Change(time.time_ns(), size, address, threading.get_ident()))

    def cap(self, limit: int | None) -> None:
        self.limit = limit

    def release(self) -> None:
        gc.collect()

    def reset_peak(self) -> None:
        self._peak = self._in_use

    def counters(self) -> dict[str, int]:
        counters = {"allocations": self._allocations}
        for name in ("requested", "allocated", "reserved"):  # nothing is rounded or cached
            counters |= {f"{name}_bytes": self._in_use, f"peak_{name}_bytes": self._peak}
        return counters

    def wait(self) -> None:
        """Operations on the CPU are finished when they return."""

    drain = wait

    def mark(self) -> Any:
        return time.perf_counter()

    def elapsed_ms(self, start: Any, end: Any) -> float:
        return float(end - start) * 1e3

    def record(self) -> None:
        self._changes = []

    def changes(self) -> list[Change]:
        changes, self._changes = self._changes or [], None
        return changes


class _Watch(TorchDispatchMode):
    def __init__(self, meter: CpuMeter) -> None:
        super().__init__()
        self.meter = meter

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if is_sharded(types):
            return NotImplemented
        result = func(*args, **(kwargs or {}))
        self.meter.count(result)
        return result


Meter = GpuMeter | CpuMeter
