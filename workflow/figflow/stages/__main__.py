"""Run the job that a stamp describes: `python -m figflow.stages STAMP`."""

import os
import sys

from figflow.stages import warm

status = warm.delegate(sys.argv[1])
if status is None:
    from figflow.stages.task import attempt

    status = attempt(sys.argv[1])
# Every file is closed, and tearing down pandas and matplotlib would add a tenth to the job.
os._exit(status)
