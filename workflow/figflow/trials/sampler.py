"""Memory, utilisation and power of a point's GPUs while its command runs, from NVIDIA's NVML."""

import csv
import os
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil  # type: ignore[import-untyped, unused-ignore]
import pynvml  # type: ignore[import-untyped, unused-ignore]

from figflow.errors import FigflowError
from figflow.trials.devices import Gpu

FILE = "gpu.csv"
DEFAULT_S = 0.1
_HOST_PIDS = "pid:[4026531836]"  # Linux gives its first namespace of process ids this number


def _asked(call: Callable[..., Any], *arguments: Any) -> Any:
    """None where the device or its driver cannot answer, as a MIG slice cannot for power."""
    with suppress(pynvml.NVMLError, pynvml.NVMLLibraryMismatchError):
        return call(*arguments)
    return None


def in_container() -> bool:
    """NVML then gives the host's process ids, which say nothing about whose they are."""
    with suppress(OSError):
        return str(Path("/proc/self/ns/pid").readlink()) != _HOST_PIDS
    return True


class Sampler:
    """For one run of a command. `watching` gives the columns of its row."""

    def __init__(self, gpus: list[Gpu], interval_s: float) -> None:
        self._gpus, self._interval_s = gpus, interval_s
        self._handles: list[Any] = []
        self._peak_bytes: int | None = None
        self._last: dict[int, tuple[float, float]] = {}  # by device: seconds, and watts then
        self._joules: dict[int, float] = {}
        self._busy_pct, self._readings = 0.0, 0
        self._ours: dict[int, bool] = {}
        self._strangers = Counter[int]()

    @contextmanager
    def watching(self, path: Path) -> Iterator[dict[str, Any]]:
        """Write the samples to `path`. The columns are there once the block has ended."""
        try:
            pynvml.nvmlInit()
            # Without nvidia-smi, only the index is known. NVML counts in the order of the bus.
            self._handles = [
                pynvml.nvmlDeviceGetHandleByIndex(int(gpu.uuid))
                if gpu.uuid.isdigit()
                else pynvml.nvmlDeviceGetHandleByUUID(gpu.uuid)
                for gpu in self._gpus
            ]
        except pynvml.NVMLError as error:
            raise FigflowError(
                f"watch_gpu: NVML cannot reach the GPU ({error}), so nothing was measured."
            ) from None
        columns: dict[str, Any] = {}
        path.parent.mkdir(parents=True, exist_ok=True)
        over, others, before_mj = threading.Event(), self._pids(), self._energies_mj()
        thread = threading.Thread(target=self._follow, args=[path, over], daemon=True)
        thread.start()
        try:
            yield columns
        finally:
            after_mj = self._energies_mj()
            over.set()
            thread.join()
            # The command's own processes have all ended. One that was seen once may have been its.
            others |= self._pids() | {pid for pid, count in self._strangers.items() if count > 1}
            known = all(self._processes(handle) is not None for handle in self._handles)
            _asked(pynvml.nvmlShutdown)
        joules = [
            (end - start) / 1e3 if None not in (start, end) and end > start else self._joules.get(n)
            for n, (start, end) in enumerate(zip(before_mj, after_mj, strict=True))
        ]
        columns["gpu_peak_bytes"] = self._peak_bytes
        columns["gpu_energy_j"] = None if None in joules else round(sum(filter(None, joules)), 3)
        columns["gpu_utilization_pct"] = (
            round(self._busy_pct / self._readings, 2) if self._readings else None
        )
        columns["gpu_other_processes"] = len(others) if known else None

    def _follow(self, path: Path, over: threading.Event) -> None:
        start, is_last, tells_pids = time.monotonic(), False, not in_container()
        with suppress(OSError), path.open("w", newline="") as file:
            table = csv.writer(file, lineterminator="\n")
            table.writerow(["elapsed_s", "gpu", "used_bytes", "utilization_pct", "power_w"])
            while True:
                with suppress(OSError):  # on a full disk, the peak must still be the whole run's
                    table.writerows(self._sample(time.monotonic() - start))
                if tells_pids:
                    self._strangers.update(pid for pid in self._pids() if not self._is_ours(pid))
                if is_last:
                    return
                is_last = over.wait(self._interval_s)

    def _sample(self, now_s: float) -> list[list[Any]]:
        rows: list[list[Any]] = []
        for number, handle in enumerate(self._handles):
            # The first version counts what the driver reserves as used.
            memory = _asked(pynvml.nvmlDeviceGetMemoryInfo, handle, pynvml.nvmlMemory_v2)
            memory = memory or _asked(pynvml.nvmlDeviceGetMemoryInfo, handle)
            busy = _asked(pynvml.nvmlDeviceGetUtilizationRates, handle)
            milliwatts = _asked(pynvml.nvmlDeviceGetPowerUsage, handle)
            watts = None if milliwatts is None else milliwatts / 1e3
            rows.append([round(now_s, 4), number, memory and memory.used, busy and busy.gpu, watts])
            if busy:
                self._busy_pct, self._readings = self._busy_pct + busy.gpu, self._readings + 1
            if watts is not None:
                then_s, before = self._last.get(number, (now_s, watts))
                gained = (now_s - then_s) * (before + watts) / 2
                self._joules[number] = self._joules.get(number, 0.0) + gained
                self._last[number] = now_s, watts
        if None not in (used := [row[2] for row in rows]):
            self._peak_bytes = max(self._peak_bytes or 0, sum(used))
        return rows

    def _energies_mj(self) -> list[Any]:
        return [_asked(pynvml.nvmlDeviceGetTotalEnergyConsumption, each) for each in self._handles]

    def _processes(self, handle: Any) -> Any:
        return _asked(pynvml.nvmlDeviceGetComputeRunningProcesses, handle)

    def _pids(self) -> set[int]:
        return {each.pid for handle in self._handles for each in self._processes(handle) or []}

    def _is_ours(self, pid: int) -> bool:
        """The supervisor adopts orphans, so all of a command's processes descend from this one."""
        if pid not in self._ours:
            self._ours[pid] = False
            with suppress(psutil.Error):
                self._ours[pid] = any(p.pid == os.getpid() for p in psutil.Process(pid).parents())
        return self._ours[pid]
