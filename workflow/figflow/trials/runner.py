"""`python -m figflow.trials.runner ORDER RECEIPT`: measure one point and keep its result.

The result is put together under build/ and renamed into data/, which fails rather than replace
anything. Snakemake knows only the receipt, so it has no recording to delete.
"""

import errno
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from importlib import metadata
from pathlib import Path
from typing import Any

from figflow.errors import FigflowError, suggest
from figflow.files import atomic
from figflow.files.locks import lock
from figflow.trials import devices, grid, job_trace, origin, simulator, store, vocabulary
from figflow.trials.attempt import Attempt


def run(path: Path) -> bool:
    """Carry out an order. False if it ends in a failure that should stop the trial."""
    order = json.loads(path.read_bytes())
    name, settings = order["trial"], order["settings"]
    target = store.folder(name, order["take"], order["point"], order["retry"])
    title, stopped = f"{name}: {grid.describe(order['values'])}", path.with_name("stopped")
    _check(name, settings)
    with ExitStack() as stack:
        # Another snakemake in the same folder may have been given the same point.
        locks = [lock(path.with_suffix(".lock"), stack, wait=True)]
        if target.exists():
            return True
        held = {}
        if settings["device"] == "gpu":
            held = stack.enter_context(devices.reserved(_gpus(name, settings), settings["gpus"]))
        if atomic.read_cached(stopped) == order["session"]:
            print(f"{title}: skipped, since an earlier point failed", file=sys.stderr)
            return True
        staging = Path(tempfile.mkdtemp(prefix=f"{target.name}.", dir=path.parent))
        out, scratch = staging / "point", staging / "scratch"
        out.mkdir()
        scratch.mkdir()
        fds = [descriptor for descriptor in [*locks, *held] if descriptor is not None]
        gpus = list(held.values())
        attempt = Attempt(
            name, settings, order["values"], None, out, scratch, [gpu.id for gpu in gpus], fds
        )
        result = _measure(order, attempt, gpus)
        (out / store.RESULT).write_text(_layout(result), encoding="utf-8")
        _keep(out, target)
        shutil.rmtree(staging, ignore_errors=True)
        stop = result["status"] != "ok" and settings["stop_on_failure"]
        if stop:
            atomic.write_json(stopped, order["session"])
    simulator.write_index(name, order["take"], settings, path.parent)
    said = f"{result['status']} in {result['duration_s']:.1f} s"
    if result["status"] != "ok":
        said += f" ({result['message'][:200]}); see {target / store.LOG}"
    print(f"{title}: {said}", file=sys.stderr)
    return not stop


def _check(name: str, settings: dict[str, Any]) -> None:
    """Refuse what is a fault in the settings, and so no result."""
    origin.sources(name, settings, strict=True)
    for job in job_trace.read(Path(settings["jobs"])) if settings["jobs"] else []:
        if not settings["workload"] and (model := job.workload[0]) not in vocabulary.MODELS:
            raise FigflowError(
                f"{settings['jobs']}: '{model}' is not a built-in model. "
                f"{suggest(model, vocabulary.MODELS)} For models of your own, give a `workload`."
            )


def _gpus(name: str, settings: dict[str, Any]) -> list[devices.Gpu]:
    found, wanted = devices.gpus(), settings["gpus"]
    if len(found) < wanted:
        raise FigflowError(
            f"trial '{name}' needs {'a GPU' if wanted == 1 else f'{wanted} GPUs'} and finds "
            f"{len(found) or 'none'}, so nothing was measured or changed. Run it on another "
            "machine, or set `device: cpu`."
        )
    return found


def _measure(order: dict[str, Any], attempt: Attempt, gpus: list[devices.Gpu]) -> dict[str, Any]:
    name, settings = order["trial"], order["settings"]
    sources = {path: origin.digest(path) for path in origin.sources(name, settings)}
    began, started, commit = time.monotonic(), time.gmtime(), _commit()
    attempt.budget_bytes = order["values"].get("budget_bytes")
    found: dict[str, Any] = {}
    if order["baseline"]:
        baseline = store.recorded(name, order["take"])[order["baseline"]]
        result = store.load(baseline)
        peaks = [row.get("peak_bytes") for row in result["rows"]]
        peaks = [peak for peak in peaks if isinstance(peak, int | float) and peak > 0]
        if result["status"] == "ok" and peaks:
            attempt.budget_bytes = max(1, int(max(peaks) * order["values"]["ratio"]))
        else:
            message = f"its baseline, {baseline}, gave no peak_bytes to take a ratio of"
            (attempt.out / store.LOG).write_text(f"Not run: {message}.\n")
            found = {"status": "error", "message": message}
    found = found or attempt.run()
    sources |= {p: origin.digest(p) for p in found.pop("imported", []) if p not in sources}
    machine = {"kind": settings["device"], "gpus": len(gpus)}
    machine["device"] = found.pop("device", gpus[0].name if gpus else devices.cpu_name())
    machine["driver"] = gpus[0].driver if gpus else None
    machine |= found.pop("versions", {})
    with suppress(metadata.PackageNotFoundError):
        machine["figflow"] = metadata.version("figflow")
    return {
        "format": store.FORMAT,
        "version": store.VERSION,
        "kind": settings["kind"],
        "values": order["values"],
        "status": found.pop("status"),
        "message": found.pop("message", ""),
        "budget_bytes": attempt.budget_bytes or settings["capacity"],
        "started": time.strftime("%Y-%m-%dT%H:%M:%SZ", started),
        "duration_s": round(time.monotonic() - began, 3),
        "machine": machine,
        "commit": commit,
        "revision": origin.REVISIONS[settings["kind"]],
        "sources": sources,
        "settings": {k: v for k, v in settings.items() if k not in ("grid", "defaults")},
        "rows": [],
    } | found


def _commit() -> str | None:
    with suppress(OSError, subprocess.SubprocessError):
        asked = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
        return subprocess.run(asked, capture_output=True, text=True, check=True).stdout.strip()
    return None


def _layout(result: dict[str, Any]) -> str:
    """JSON with a line for each field and each row, which reads well in a diff."""

    def text(key: str, value: Any) -> str:
        if key == "rows" and value:
            return "[\n" + ",\n".join(f"  {json.dumps(row)}" for row in value) + "\n ]"
        return json.dumps(value)

    return "{\n" + ",\n".join(f' "{k}": {text(k, v)}' for k, v in result.items()) + "\n}\n"


def _keep(out: Path, target: Path) -> None:
    """Make the folder appear in data/ whole, and only once it is on the disk."""
    target.parent.mkdir(parents=True, exist_ok=True)
    for path in out.rglob("*"):
        if path.is_file() and not path.is_symlink():
            with suppress(OSError), path.open("rb") as file:
                os.fsync(file.fileno())
    try:
        out.rename(target)
    except OSError as error:
        if error.errno != errno.EXDEV or out.parent == target.parent:
            raise FigflowError(f"{target}: {error.strerror}. The result is in {out}.") from None
        near = target.with_name(f".{out.parent.name}")  # data/ is on another disk
        try:
            shutil.copytree(out, near, symlinks=True)
        except OSError:
            shutil.rmtree(near, ignore_errors=True)
            raise FigflowError(
                f"{target}: cannot be written. Is the disk full? The result is in {out}; move "
                "that folder here to keep it."
            ) from None
        _keep(near, target)


def main(order: str, receipt: str) -> int:
    try:
        if not run(Path(order)):
            return 1
    except (FigflowError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("Interrupted. `snakemake trials` will measure this point again.", file=sys.stderr)
        return 130
    Path(receipt).touch()
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
