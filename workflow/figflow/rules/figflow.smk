"""The rules that a paper's Snakefile includes as figflow.RULES."""

from figflow.rules import internals as _internals, session as _session

_SNAKEMAKE = _internals.Invocation(workflow)
PLAN = _session.start(_SNAKEMAKE)
JOB = _session.COMMAND + " {input[0]:q}"


include: "figures.smk"
include: "publish.smk"
include: "trials.smk"


onstart:
    _session.begin(_SNAKEMAKE)


onsuccess:
    _internals.stop_waiting()


onerror:
    _internals.stop_waiting()
