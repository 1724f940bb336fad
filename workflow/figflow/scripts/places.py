"""Which files are not the user's."""

import os
import sysconfig
from pathlib import Path

import figstyle

SYSTEM = ("/dev/fd", "/dev/stdin", "/proc", "/sys", "/etc", "/usr/lib", "/usr/share")
OWN = f"{Path(__file__).parents[1]}{os.sep}", f"{Path(figstyle.__file__).parent}{os.sep}"
_INSTALLED = *OWN, f"{sysconfig.get_path('stdlib')}{os.sep}", "<frozen "


def is_installed(path: str) -> bool:
    """Whether a file belongs to Python, to an installed library or to figflow."""
    folder = f"{path}{os.sep}"
    return folder.startswith(_INSTALLED) or any(
        f"{os.sep}{name}{os.sep}" in folder for name in ("site-packages", "dist-packages")
    )
