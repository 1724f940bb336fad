"""The libraries that only some formats need."""

import importlib
import os
import re
from collections.abc import Collection
from pathlib import Path
from typing import Any, NamedTuple

from figflow.errors import FigflowError


class Extra(NamedTuple):
    name: str  # in pyproject.toml
    packages: list[str]
    files: str  # a regular expression for the usual names of its files


# By module.
EXTRAS = {
    "tensorboard": Extra("tensorboard", ["tensorboard"], r"tfevents"),
    "mlflow": Extra("mlflow", ["mlflow-skinny", "alembic"], r"\.(db|sqlite3?)\b"),
    "wandb": Extra("wandb", ["wandb"], r"\.wandb\b"),
    "python_calamine": Extra("spreadsheets", ["python-calamine"], r"(?i)\.(xls[xmb]?|ods)\b"),
}
_NO_TELEMETRY = {"MLFLOW_DISABLE_TELEMETRY": "true", "WANDB_ERROR_REPORTING": "false"}


def load(module: str, path: Path) -> Any:
    """The module, which `path` needs."""
    extra = EXTRAS[module.partition(".")[0]].name
    os.environ.update(_NO_TELEMETRY)
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise FigflowError(
            f"{path}: reading it needs figflow's extra `{extra}` ({error}). "
            f"Run `pip install 'path/to/figflow[{extra}]'`."
        ) from None


def packages_for(paths: Collection[str]) -> list[str]:
    """Going by the files' names."""
    used = (e for e in EXTRAS.values() if any(re.search(e.files, path) for path in paths))
    return [package for extra in used for package in extra.packages]
