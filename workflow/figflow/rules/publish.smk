"""After the figures: numbers, tables, checks, the gallery, the paper and the artifact."""

import re


localrules:
    write_numbers,
    write_table,
    check,
    gallery,
    paper,
    artifact,


rule numbers:
    """Write the LaTeX macros."""
    input:
        PLAN.products("numbers"),


rule tables:
    """Write the LaTeX tables."""
    input:
        PLAN.products("table"),


rule write_numbers:
    input:
        lambda wildcards: PLAN.inputs("numbers", wildcards.name),
    output:
        PLAN.output + "/{name}.tex",
        "build/numbers/{name}/receipt.json",
    wildcard_constraints:
        name="numbers" if PLAN.settings.numbers else "(?!)",
    shell:
        JOB


rule write_table:
    input:
        lambda wildcards: PLAN.inputs("table", wildcards.name),
    output:
        PLAN.output + "/{name}.tex",
        "build/table/{name}/receipt.json",
    wildcard_constraints:
        name="|".join(map(re.escape, PLAN.settings.tables)) or "(?!)",
    shell:
        JOB


# The rules below declare no output, so they always run, and a failure removes nothing.


rule check:
    """Check the finished PDFs against the venue."""
    input:
        PLAN.inputs("check", "all"),
        PLAN.products("draw"),
        [job.receipt_path for job in PLAN.quoted.values()],
    shell:
        JOB


rule gallery:
    """Write dist/gallery.html."""
    input:
        PLAN.inputs("gallery", "all"),
        rules.figures.input,
    shell:
        JOB


rule paper:
    """Typeset dist/paper.pdf."""
    input:
        PLAN.inputs("paper", "all"),
        rules.figures.input,
    shell:
        JOB


rule artifact:
    """Pack dist/artifact.tar.gz."""
    input:
        PLAN.inputs("artifact", "all"),
        rules.figures.input,
    shell:
        JOB
