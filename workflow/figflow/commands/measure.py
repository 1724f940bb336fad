"""`figflow measure`: `snakemake trials` for chosen trials, for failed points, or anew."""

import argparse
import json
import os
import sys

from figflow.errors import FigflowError, suggest
from figflow.plan import settings

HELP = "run chosen trials, retry their failed points, or measure them again"


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("trials", nargs="*", metavar="TRIAL", help="all of them by default")
    which = parser.add_mutually_exclusive_group()
    which.add_argument("--retry", action="store_true", help="also run the points that failed")
    which.add_argument(
        "--again", action="store_true", help="measure every point in a new take; old takes stay"
    )
    parser.add_argument("--profile", metavar="DIR", help="a Snakemake profile, as for a cluster")
    parser.add_argument("-n", "--dry-run", action="store_true", help="only count the points")


def run(args: argparse.Namespace) -> int:
    known = settings.load().trials
    for name in args.trials:
        if name not in known:
            raise FigflowError(f"paper.yaml has no trial '{name}'. {suggest(name, known)}")
    command = [sys.executable, "-P", "-m", "snakemake", "trials"]
    command += ["--workflow-profile", args.profile] if args.profile else []
    command += ["--dry-run", "--quiet", "rules"] if args.dry_run else []
    request = {"names": args.trials, "retry": args.retry, "again": args.again}
    # In place of this process, so that signals go straight to Snakemake.
    os.execve(sys.executable, command, os.environ | {"FIGFLOW_MEASURE": json.dumps(request)})
