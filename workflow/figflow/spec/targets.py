"""What `snakemake` can be asked to build."""

from collections.abc import Collection
from pathlib import PurePath

from figflow.errors import suggest

# A figure's name is also a Snakemake target and a file name in the output folder.
TARGETS = ("all", "figures", "check", "trials", "paper", "artifact", "gallery", "numbers", "tables")
_COMMANDS = ("init", "inspect", "status", "verify", "measure", "diff", "push")


def unknown_target(word: str, figures: Collection[str], trials: Collection[str]) -> str:
    name = PurePath(word).name.removesuffix(".pdf").removesuffix(".csv")
    if name in figures:
        advice = f"Run `snakemake {name}`."
    elif word in trials:
        advice = f"Run `figflow measure {word}`, or `snakemake trials`."
    elif word in _COMMANDS:
        advice = f"Run `figflow {word}`."
    else:
        advice = suggest(name, [*figures, *TARGETS[1:-2], "slides", "arxiv"])
    return f"error: there is no target '{word}'. {advice}"
