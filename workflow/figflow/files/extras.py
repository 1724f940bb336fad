"""The libraries that only some formats need."""

import importlib
from pathlib import Path
from typing import Any

from figflow.errors import FigflowError

# For each module: the extra that installs it, and the distribution that holds it.
LIBRARIES = {
    "tensorboard": ("tensorboard", "tensorboard"),
}


def load(module: str, path: Path) -> Any:
    """The module, which `path` needs."""
    extra, _ = LIBRARIES[module.partition(".")[0]]
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise FigflowError(
            f"{path}: reading it needs figflow's extra `{extra}` ({error}). "
            f"Run `pip install 'path/to/figflow[{extra}]'`."
        ) from None
