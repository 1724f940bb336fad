"""`python -m figflow.trials.summary SESSION [LOG]`: how one run's points ended."""

import sys
from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from figflow.files import atomic
from figflow.trials.keeping import WORK


def speaker(log: str | None) -> Callable[[str], None]:
    """Says a job's messages on the terminal, and in its rule's log."""
    said = []

    def say(message: str) -> None:
        said.append(f"{message}\n")
        sys.stderr.write(said[-1])  # one write, so that parallel jobs' lines do not mix
        with suppress(OSError):
            if log:
                atomic.write_text(Path(log), "".join(said))

    return say


def main(session: str, log: str | None = None) -> int:
    """1 if all that a trial measured ended in `error`, which is a broken set-up and no result."""
    endings: dict[str, Counter[str]] = defaultdict(Counter)
    for path in sorted(WORK.glob("*/take*/*.done")):
        receipt = atomic.read_cached(path) or {}
        if receipt.get("session") == session and receipt["status"]:
            endings[path.parts[-3]][receipt["status"]] += 1
    broken = [name for name, counts in endings.items() if list(counts) == ["error"]]
    say = speaker(log)
    for name, counts in endings.items():
        if name in broken:
            said = f"every point of trial '{name}' that ran ended in an error. Mend the cause, then"
            say(f"error: {said} run `figflow measure {name} --retry`.")
        else:
            listed = ", ".join(f"{count} {status}" for status, count in counts.most_common())
            say(f"{name}: measured {listed}")
    return int(bool(broken))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
