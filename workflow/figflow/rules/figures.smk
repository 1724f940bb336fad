"""data/ -> ingest -> align -> query -> slice -> draw. A job's first input is its stamp."""

import re


localrules:
    ingest_source,
    model_schedule,
    align_clocks,
    query_dataset,
    slice_window,
    draw_figure,


rule figures:
    """Build every figure, number and table that is out of date."""
    input:
        PLAN.products(),


rule ingest_source:
    input:
        lambda wildcards: PLAN.inputs("ingest", wildcards.name),
    output:
        "build/ingest/{name}/receipt.json",
    shell:
        JOB


rule model_schedule:
    input:
        lambda wildcards: PLAN.inputs("model", wildcards.name),
    output:
        "build/model/{name}/receipt.json",
    shell:
        JOB


rule align_clocks:
    input:
        lambda wildcards: PLAN.inputs("align", wildcards.name),
    output:
        "build/align/{name}/receipt.json",
    shell:
        JOB


rule query_dataset:
    input:
        lambda wildcards: PLAN.inputs("query", wildcards.name),
    output:
        "build/query/{name}/receipt.json",
    shell:
        JOB


rule slice_window:
    input:
        lambda wildcards: PLAN.inputs("slice", wildcards.name),
    output:
        "build/slice/{name}/receipt.json",
    shell:
        JOB


rule draw_figure:
    input:
        lambda wildcards: PLAN.inputs("draw", wildcards.name),
    output:
        report(PLAN.output + "/{name}.pdf", category="Figures", labels={"figure": "{name}"}),
        PLAN.output + "/{name}.csv",
        "build/draw/{name}/receipt.json",
    wildcard_constraints:
        # A user's own rules may put other files in the same folder.
        name="|".join(map(re.escape, PLAN.figures)) or "(?!)",
    shell:
        JOB


for _name, _job in PLAN.figures.items():

    rule:
        name:
            _name
        input:
            _job.outputs,
