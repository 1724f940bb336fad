"""The rules that a paper's Snakefile includes as figflow.RULES."""

from figflow.rules import session as _session

PLAN = _session.start(workflow)
JOB = _session.COMMAND + "{input[0]:q}"


include: "figures.smk"
include: "publish.smk"
include: "trials.smk"


onstart:
    _session.begin(workflow)


onsuccess:
    _session.stop_waiting()


onerror:
    _session.stop_waiting()
