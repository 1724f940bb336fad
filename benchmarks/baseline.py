"""What paper scripts do: strptime and json.loads for each line, in a pool, into a DataFrame."""

from __future__ import annotations

import json
import multiprocessing
import re
import sys
from datetime import datetime
from typing import Any

import pandas as pd

LINE = re.compile(r"\[([^\]]+)\] \[(\d+)\] \[\w+\] \[\w\] event: (\w+) (.*)")


def parse(line: str) -> dict[str, Any] | None:
    found = LINE.match(line)
    if found is None:
        return None
    time = datetime.strptime(found[1], "%Y-%m-%d %H:%M:%S.%f")
    return {"time": time, "thread": int(found[2]), "event": found[3], **json.loads(found[4])}


if __name__ == "__main__":
    with multiprocessing.Pool() as pool, open(sys.argv[1]) as log:  # noqa: PTH123
        frame = pd.DataFrame(row for row in pool.imap(parse, log, chunksize=10_000) if row)
    print(len(frame))
