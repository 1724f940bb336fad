"""All that figflow uses of Snakemake and its manual does not promise. See test_internals.py."""

import logging
import re
import threading
from collections.abc import Callable
from typing import Any

LOGGER = "snakemake.logging"
NO_RULE = "No rule to produce (.+) \\(if you use"
CHATTER = (
    "Select jobs to execute|Execute \\S+ jobs|Removing output files"
    "|Assuming unrestricted shared|Building DAG of jobs|Using shell: |Exiting because a job"
    "|Complete log|Elapsed time"
)
_EXPLAINED = r"(?s)-P -m figflow\..*exit status (1|130)\."


class Invocation:
    """One run of Snakemake, from a Snakefile's `workflow`."""

    def __init__(self, workflow: Any) -> None:
        self._workflow, output = workflow, workflow.output_settings
        # A job on a cluster, or a user's `run:` rule, reads the Snakefile again.
        self.is_main: bool = workflow.is_main_process
        self.is_dry: bool = output.dryrun
        self.is_quiet = bool(output.quiet) and not output.verbose
        self.offer_resource: Callable[[str, int], None] = workflow.register_resource

    def on_cluster(self) -> bool:
        """Known only once the Snakefile has been read."""
        return bool(self._workflow.non_local_exec)

    def pending(self) -> list[tuple[str, list[str]]]:
        """The rule and the inputs of each job that will run. Known from `onstart` on."""
        return [(j.rule.name, list(map(str, j.input))) for j in self._workflow.dag.needrun_jobs()]

    def filter_log(self, explain_target: Callable[[str], str]) -> None:
        """Drop the scheduler's chatter, and the command of a job that has said why it failed."""

        def keep(record: logging.LogRecord) -> bool:
            if found := re.search(NO_RULE, text := str(record.msg)):
                record.msg = explain_target(found[1])
            return not (self.is_quiet and (re.match(CHATTER, text) or re.search(_EXPLAINED, text)))

        logging.getLogger(LOGGER).addFilter(keep)


def stop_waiting() -> None:
    """After the last job, the timer of Snakemake's rate limit would hold its exit for a second."""
    for thread in threading.enumerate():
        if isinstance(thread, threading.Timer) and "snakemake" in thread.function.__module__:
            thread.cancel()
