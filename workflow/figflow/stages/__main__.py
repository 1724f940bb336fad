"""Run the job that a stamp describes: `python -m figflow.stages STAMP`."""

from __future__ import annotations

import errno
import gc
import os
import sys

from figflow.errors import FigflowError
from figflow.stages.task import Task, say


def main(stamp: str) -> int:
    task = Task(stamp, own_process=True)
    # Errors about files name the file. Those of later stages must also name the figure.
    subject = f"figures.{task.name}: " if task.stage in ("slice", "draw") else ""
    try:
        task.run()
    except FigflowError as error:
        say(f"error: {subject}{error}")
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            say(f"error: {subject}the disk is full. Make room, and run the same command again.")
        else:
            say(f"error: {subject}{error}")
    except KeyboardInterrupt:
        return 130
    else:
        return 0
    return 1


if __name__ == "__main__":
    gc.set_threshold(200_000)  # the default spends a tenth of the imports looking for garbage
    status = main(sys.argv[1])
    sys.stdout.flush()
    # Every file is closed, and tearing down pandas and matplotlib would add a tenth to the job.
    os._exit(status)
