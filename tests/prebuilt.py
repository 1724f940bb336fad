"""One ingest of each recording for a whole run of the tests, whichever process asks first.

A job's key covers its files, settings and code, but not a monkeypatch. To have a recording read
again, use `ingested`, or copy it into the paper.
"""

import fcntl
import os
import shutil
from pathlib import Path

from figflow.stages.task import Task
from places import DATA, PUBLIC, STORE


def are_recordings(files):
    places = DATA.resolve(), PUBLIC.resolve()
    return bool(files) and all(any(map(Path(f).resolve().is_relative_to, places)) for f in files)


def ingest(job):
    """Leave in the current paper's build/ what running the job would."""
    if STORE not in os.environ:
        Task(job.stamp_path).run()
        return
    kept = Path(os.environ[STORE], job.key)
    with kept.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if kept.exists():
            shutil.rmtree(job.folder, ignore_errors=True)
            shutil.copytree(kept, job.folder)
        else:
            Task(job.stamp_path).run()
            shutil.copytree(job.folder, kept.with_suffix(".partial")).rename(kept)
