"""One module for each `figflow` command, with `HELP`, `arguments(parser)` and `run(args)`."""
