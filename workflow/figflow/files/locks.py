"""Locks that the kernel frees when their last holder ends, so a kill leaves nothing to remove."""

import os
from contextlib import ExitStack, suppress
from pathlib import Path

from filelock import lock_descriptor


def lock(path: Path, stack: ExitStack, wait: bool = False) -> int | None:
    """The descriptor that holds the lock until `stack` closes, or None if someone else has it.

    A child that inherits it goes on holding the lock, which a `FileLock` would take from it.
    """
    # Asking to create another user's file in /tmp is refused, even when it exists.
    descriptor = os.open(path, os.O_RDWR | os.O_NOFOLLOW | (0 if path.exists() else os.O_CREAT))
    stack.callback(os.close, descriptor)
    with suppress(OSError):
        os.fchmod(descriptor, 0o666)
    return descriptor if lock_descriptor(descriptor, blocking=wait) else None
