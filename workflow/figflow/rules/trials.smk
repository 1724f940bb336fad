"""Measurements. No file in data/ is a rule's output, since Snakemake deletes those."""

import sys

from figflow.trials import orders as _orders

_QUEUE = _orders.Queue(
    PLAN.trials, _SNAKEMAKE.on_cluster, _SNAKEMAKE.offer_resource, _SNAKEMAKE.is_dry
)


rule trials:
    """Run the measurements that are missing."""
    localrule: True
    input:
        _QUEUE.receipts,
    params:
        python=sys.executable,
        session=_QUEUE.session,
    log:
        _PAPER.log("trials", "all"),
    shell:
        "{params.python:q} -P -m figflow.trials.summary {params.session} {log:q}"


rule measure_point:
    input:
        _QUEUE.order,
        _QUEUE.after,
    output:
        _orders.RECEIPT,
    threads: _QUEUE.need("threads")
    resources:
        gpu=_QUEUE.need("gpu"),
        gpu_model=_SNAKEMAKE.default_resource("gpu_model", _QUEUE.need("gpu")),
        nodes=_QUEUE.need("nodes"),
        cpu_trial=_QUEUE.need("cpu_trial"),
        mem_mb=_QUEUE.need("mem_mb"),
        runtime=_QUEUE.need("runtime"),
    params:
        python=sys.executable,
    log:
        _PAPER.log("trials", "{trial}/take{take}/{point}"),
    shell:
        "{params.python:q} -P -m figflow.trials.runner {input[0]:q} {output:q} {threads} {log:q}"
