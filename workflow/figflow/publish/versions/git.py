"""Run git."""

import os
import subprocess
from pathlib import Path

from figflow.errors import FigflowError

# A hook is started with these, and they would lead every command to the user's own repository.
_LOCAL = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY")


class GitError(FigflowError):
    """In git's own words."""


def run(folder: Path | str, *words: str, given: bytes = b"", **variables: str) -> str:
    """What it prints, less the last newline. It asks for a password on the terminal itself."""
    try:
        done = subprocess.run(
            ["git", *words],
            cwd=folder,
            env={k: v for k, v in os.environ.items() if k not in _LOCAL} | variables,
            input=given,
            capture_output=True,
            check=False,
        )
    except FileNotFoundError:
        raise FigflowError("this needs git, which is not installed") from None
    if done.returncode:
        raise GitError(f"git says: {done.stderr.decode(errors='replace').strip()}")
    return os.fsdecode(done.stdout).removesuffix("\n")


def ask(folder: Path | str, *words: str) -> str | None:
    """None where git says no."""
    try:
        return run(folder, *words)
    except GitError:
        return None


def records(printed: str | None) -> list[str]:
    """Of a command with -z."""
    return [record for record in (printed or "").split("\0") if record]
