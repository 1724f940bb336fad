"""The `figflow` command."""

import argparse
import importlib
import os
import pkgutil
import sys

from figflow import commands
from figflow.errors import FigflowError

_SNAKEMAKES = {name: name for name in ("figures", "trials", "paper", "artifact", "gallery")}
_SNAKEMAKES |= dict.fromkeys(("build", "make", "run"), "figures")


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="figflow",
        description="Tools around a paper's figures. `snakemake figures` builds them.",
    )
    choices = parser.add_subparsers(required=True, metavar="COMMAND")
    for found in pkgutil.iter_modules(commands.__path__):
        if not found.name.startswith("_"):
            module = importlib.import_module(f"{commands.__name__}.{found.name}")
            own = choices.add_parser(found.name, help=module.HELP, description=module.HELP)
            module.arguments(own)
            own.set_defaults(run=module.run)
    words = sys.argv[1:] if argv is None else argv
    if words and words[0] in _SNAKEMAKES:
        parser.error(f"that is Snakemake's work. Run `snakemake {_SNAKEMAKES[words[0]]}`")
    args = parser.parse_args(words or ["--help"])
    try:
        return int(args.run(args))
    except BrokenPipeError:  # as in `figflow inspect run | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (FigflowError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main())
